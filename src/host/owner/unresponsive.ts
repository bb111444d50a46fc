// Detects and describes an owner that holds the spool's lock but does not answer.
import { readFileSync } from 'node:fs';
import { currentOwner } from './owner-info.js';

/** An owner that gives no sign of life for this long counts as unresponsive. */
export const SILENCE_MS = 5000;

/** Whether a signal or a debugger has stopped the process. Only Linux tells. */
function isStopped(pid: number): boolean {
  try {
    return /^State:\s+[Tt]/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

export function isOwnerStopped(dir: string): boolean {
  const { pid } = currentOwner(dir) ?? {};
  return pid !== undefined && isStopped(pid);
}

/** Such as "process 12 (an app)". */
export function describeOwner(dir: string): string {
  const { pid, role } = currentOwner(dir) ?? {};
  if (pid === undefined) return 'a process that left no name';
  return `process ${pid} (${role === 'app' ? 'an app' : `a ${role}`})`;
}

export class OwnerUnresponsiveError extends Error {
  constructor(dir: string) {
    const cause = isOwnerStopped(dir)
      ? `it is stopped, as by SIGSTOP or Ctrl-Z. Resume it with "kill -CONT ${currentOwner(dir)?.pid}", or end it`
      : 'its event loop is blocked, or it is frozen. Wait for it, or end it';
    super(`${describeOwner(dir)} owns the spool in ${dir} and does not answer: ${cause}`);
  }
}

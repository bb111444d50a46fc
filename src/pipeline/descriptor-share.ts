// How many file descriptors the inputs may hold: the process's limit, less what everything else needs.
import { readFileSync } from 'node:fs';
import { sinkType } from '../config/plugins.js';
import type { Plan } from './plans.js';

/** For Node itself, the spool, the control socket, listening ports, and files that are open for a moment. */
const BASE_NEED = 80;
/** Inputs get this many even under a limit that is too low for the config. */
const LEAST_FOR_INPUTS = 16;

/** The soft limit, which Node raises to the hard one as it starts. */
function openFilesLimit(): number {
  try {
    const limits = readFileSync('/proc/self/limits', 'latin1');
    return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Infinity);
  } catch {
    return reportedLimit();
  }
}

/** For systems without /proc. A report takes milliseconds, and unless told not to it looks up each socket's peer. */
function reportedLimit(): number {
  const report = process.report as NodeJS.ProcessReport & { excludeNetwork: boolean };
  const { excludeNetwork } = report;
  report.excludeNetwork = true;
  const { userLimits } = report.getReport() as {
    userLimits?: { open_files: { soft: number | 'unlimited' } };
  };
  report.excludeNetwork = excludeNetwork;
  return Number(userLimits?.open_files.soft) || Infinity;
}

/** An app that hosts the pipeline keeps half of the limit. */
export function descriptorsForInputs(plans: readonly Plan[], hosted: boolean): number {
  const sinks = plans.flatMap((plan) => plan.sinks.map(({ options }) => options));
  const pools = new Map<string, number>();
  let need = BASE_NEED;
  for (const sink of sinks) {
    const { own, pooled } = sinkType(sink).descriptors(sink);
    need += own;
    if (pooled) pools.set(sink.type, pooled);
  }
  for (const pooled of pools.values()) need += pooled;
  return Math.max(LEAST_FOR_INPUTS, Math.floor(openFilesLimit() / (hosted ? 2 : 1)) - need);
}

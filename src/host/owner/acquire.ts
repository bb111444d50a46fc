// Who gets a spool: whoever comes first, except that a daemon takes it over from an app.
import type { Config } from '../../config/schema.js';
import { isAnothers, prepareSpool } from '../../spool/folder.js';
import { acquireLock, type Lock } from '../../spool/lock.js';
import { sleep } from '../../support/wait.js';
import { askOwner } from './control-client.js';
import { Lease } from './lease.js';
import { daemonLockPath, ownerLockPath, type Role } from './owner-info.js';
import { describeOwner, isOwnerStopped, OwnerUnresponsiveError, SILENCE_MS } from './unresponsive.js';

/** How long a daemon waits for an app to step down, or for a command to finish. */
const TAKEOVER_MS = 20_000;
/** How long it waits for the daemon lock, which an app holds for an instant whenever it tries for the spool. */
const DAEMON_LOCK_MS = 500;

/** The error for a spool whose lock could not be had. */
export function spoolInUse(dir: string): Error {
  if (isOwnerStopped(dir)) return new OwnerUnresponsiveError(dir);
  return new Error(
    `another topiclog is using the spool in ${dir}: ${describeOwner(dir)}; stop it, or give this config its own spool.dir`,
  );
}

/** Undefined when another process owns the spool, or a daemon is about to. */
export function tryAcquireLease(spool: Config['spool']): Lease | undefined {
  prepareToOwn(spool);
  const daemonLock = acquireLock(daemonLockPath(spool.dir));
  const lock = daemonLock && acquireLock(ownerLockPath(spool.dir));
  daemonLock?.release();
  return lock && new Lease(spool, lock);
}

/** Asks an app that owns the spool to step down. Throws if a daemon has it, or its owner is unresponsive. */
export async function acquireLease(spool: Config['spool'], role: Role): Promise<Lease> {
  const { dir } = spool;
  prepareToOwn(spool);
  const daemonLock = await waitForLock(daemonLockPath(dir), DAEMON_LOCK_MS);
  if (!daemonLock) throw spoolInUse(dir);
  const began = Date.now();
  const askToStepDown = async (): Promise<void> => {
    try {
      for await (const _ of (await askOwner(dir, 'stepDown', [])) ?? []);
    } catch (error) {
      if (error instanceof OwnerUnresponsiveError) throw error; // Any other means that it is on its way out already.
    }
    // A command, or an owner that is starting, holds the lock without listening.
    if (Date.now() - began >= SILENCE_MS && isOwnerStopped(dir)) throw new OwnerUnresponsiveError(dir);
  };
  let lock: Lock | undefined;
  try {
    lock = await waitForLock(ownerLockPath(dir), TAKEOVER_MS, askToStepDown);
  } finally {
    if (!lock || role !== 'daemon') daemonLock.release();
  }
  if (!lock) throw spoolInUse(dir);
  return new Lease(spool, lock, role === 'daemon' ? daemonLock : undefined);
}

function prepareToOwn(spool: Config['spool']): void {
  // Root could work on it, but would leave files that its user cannot open.
  if (isAnothers(spool.dir))
    throw new Error(`the spool in ${spool.dir} belongs to another user; run this command as that user`);
  prepareSpool(spool);
}

async function waitForLock(
  path: string,
  timeoutMs: number,
  betweenTries?: () => Promise<void>,
): Promise<Lock | undefined> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(25)) {
    const lock = acquireLock(path);
    if (lock || Date.now() >= deadline) return lock;
    await betweenTries?.();
  }
}

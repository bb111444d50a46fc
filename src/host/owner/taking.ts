// Who gets a spool: whoever comes first, except that a daemon takes it over from an app.
import type { Config } from '../../config/schema.js';
import { isAnothers, prepareFolder } from '../../spool/folder.js';
import { acquireLock, type Lock } from '../../spool/lock.js';
import { describeError, errorCode } from '../../support/text.js';
import { sleep } from '../../support/wait.js';
import { askOwner } from './asking.js';
import { daemonLockPath, ownerLockPath, type Role } from './card.js';
import { Lease } from './lease.js';
import { isOwnerStopped, nameOwner, OwnerStuckError, SILENCE_MS } from './stuck.js';

/** How long a daemon waits for an app to step down, or for a command to finish. */
const TAKEOVER_MS = 20_000;
/** How long it waits for another daemon's claim, which an app that is only looking holds for an instant. */
const CLAIM_MS = 500;

/** The error for a spool whose lock could not be had. */
export function spoolInUse(dir: string): Error {
  if (isOwnerStopped(dir)) return new OwnerStuckError(dir);
  return new Error(
    `another topiclog is using the spool in ${dir}: ${nameOwner(dir)}; stop it, or give this config its own spool.dir`,
  );
}

/** Undefined when another process owns the spool, or a daemon is about to. */
export function takeIfFree(spool: Config['spool']): Lease | undefined {
  prepareToOwn(spool);
  const claim = acquireLock(daemonLockPath(spool.dir));
  const lock = claim && acquireLock(ownerLockPath(spool.dir));
  claim?.release();
  return lock && new Lease(spool, lock);
}

/** Asks an app that owns the spool to step down. Throws if a daemon has it, or its owner is stuck. */
export async function takeOver(spool: Config['spool'], role: Role): Promise<Lease> {
  const { dir } = spool;
  prepareToOwn(spool);
  const claim = await waitForLock(daemonLockPath(dir), CLAIM_MS);
  if (!claim) throw spoolInUse(dir);
  const began = Date.now();
  const askToStepDown = async (): Promise<void> => {
    try {
      for await (const _ of (await askOwner(dir, 'stepDown', [])) ?? []);
    } catch (error) {
      if (error instanceof OwnerStuckError) throw error; // Any other means that it is on its way out already.
    }
    // A command, or an owner that is starting, holds the lock without listening.
    if (Date.now() - began >= SILENCE_MS && isOwnerStopped(dir)) throw new OwnerStuckError(dir);
  };
  let lock: Lock | undefined;
  try {
    lock = await waitForLock(ownerLockPath(dir), TAKEOVER_MS, askToStepDown);
  } finally {
    if (!lock || role !== 'daemon') claim.release();
  }
  if (!lock) throw spoolInUse(dir);
  return new Lease(spool, lock, role === 'daemon' ? claim : undefined);
}

/** The system's own message may name no path, as that for a full disk does not. */
export function namingSpool(error: unknown, dir: string): unknown {
  if (errorCode(error) === undefined) return error;
  return new Error(`cannot use the spool in ${dir}: ${describeError(error)}`, { cause: error });
}

function prepareToOwn(spool: Config['spool']): void {
  // Root could work on it, but would leave files that its user cannot open.
  if (isAnothers(spool.dir))
    throw new Error(`the spool in ${spool.dir} belongs to another user; run this command as that user`);
  try {
    prepareFolder(spool);
  } catch (error) {
    throw namingSpool(error, spool.dir);
  }
}

async function waitForLock(
  path: string,
  patienceMs: number,
  meanwhile?: () => Promise<void>,
): Promise<Lock | undefined> {
  for (const deadline = Date.now() + patienceMs; ; await sleep(25)) {
    const lock = acquireLock(path);
    if (lock || Date.now() >= deadline) return lock;
    await meanwhile?.();
  }
}

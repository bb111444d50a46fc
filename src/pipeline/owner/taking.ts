// Who gets a spool: whoever comes first, except that a daemon takes it over from an app.
import type { Config } from '../../config/schema.js';
import { isAnothers, prepareFolder } from '../../spool/folder.js';
import { acquireLock, type Lock } from '../../spool/lock.js';
import { describeError, errorCode } from '../../support/text.js';
import { sleep } from '../../support/wait.js';
import { daemonLockPath, ownerLockPath, type Role } from './card.js';
import { askOwner } from './control.js';
import { Tenure } from './tenure.js';

/** How long a daemon waits for an app to step down, or for a command to finish. */
const TAKEOVER_MS = 20_000;
/** How long it waits for another daemon's claim, which an app that is only looking holds for an instant. */
const CLAIM_MS = 500;

export class SpoolInUseError extends Error {
  constructor(dir: string) {
    super(`another topiclog is using the spool in ${dir}; stop it, or give this config its own spool.dir`);
  }
}

/** Undefined when another process owns the spool, or a daemon is about to. */
export function takeIfFree(spool: Config['spool']): Tenure | undefined {
  prepareToOwn(spool);
  const claim = acquireLock(daemonLockPath(spool.dir));
  const lock = claim && acquireLock(ownerLockPath(spool.dir));
  claim?.release();
  return lock && new Tenure(spool, lock);
}

/** Asks an app that owns the spool to step down. Throws SpoolInUseError if a daemon has it. */
export async function takeOver(spool: Config['spool'], role: Role): Promise<Tenure> {
  const { dir } = spool;
  prepareToOwn(spool);
  const claim = await waitForLock(daemonLockPath(dir), CLAIM_MS);
  const askToStepDown = async (): Promise<void> => {
    for await (const _ of (await askOwner(dir, 'stepDown', [])) ?? []);
  };
  const lock = claim && (await waitForLock(ownerLockPath(dir), TAKEOVER_MS, askToStepDown));
  if (lock && role === 'daemon') return new Tenure(spool, lock, claim);
  claim?.release();
  if (lock) return new Tenure(spool, lock);
  throw new SpoolInUseError(dir);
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
    await meanwhile?.().catch(() => {}); // The owner may be on its way out already.
  }
}

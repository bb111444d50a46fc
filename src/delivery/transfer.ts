// Reads, moves or purges a backlog outside its delivery.
import type { Route } from '../spool/frame.js';
import type { Spool } from '../spool/spool.js';
import { MiB } from '../support/units.js';
import { Notifier } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import { COUNTED } from './destinations.js';
import { Feed } from './feed.js';
import { type Amend, Progress } from './progress.js';

/** What a destination is owed now, from its cursor or from `start`. Each batch is valid until the next is asked for. */
export async function* readBacklog(
  spool: Spool,
  destination: string,
  signal?: AbortSignal,
  start?: number,
): AsyncGenerator<RecordBatch> {
  const end = spool.ledger.next;
  const arrived = new Notifier();
  const wake = (): void => arrived.notify();
  const feed = new Feed(spool, destination, () => Math.min(MiB, spool.space.reserveBytes / 2), wake, start);
  signal?.addEventListener('abort', wake);
  try {
    for (;;) {
      await arrived.until(() => signal?.aborted || feed.exhausted || feed.peek() !== undefined);
      const next = feed.peek();
      const count = next?.countLeading((index) => next.sequence(index) < end);
      if (!count || signal?.aborted) return;
      const [batch, release] = feed.take(count);
      yield batch;
      release();
    }
  } finally {
    signal?.removeEventListener('abort', wake);
    feed.close();
  }
}

/**
 * Puts a backlog behind what `to` is owed, and returns how many records moved. A crash leaves each
 * record in one place or the other.
 */
export async function moveBacklog(
  spool: Spool,
  from: string,
  to: Route,
  signal: AbortSignal,
  amend?: Amend,
): Promise<number> {
  const progress = new Progress(spool, from);
  let moved = 0;
  for await (const batch of readBacklog(spool, from, signal)) {
    progress.track(batch);
    progress.settle(batch, COUNTED.moved, { batch, route: to, amend });
    await progress.flush();
    moved += batch.count;
  }
  if (signal.aborted || spool.ledger.backlog(from).records === 0) return moved;
  // What is still owed came meanwhile, or else cannot be read.
  const { next } = spool.ledger;
  for await (const _ of readBacklog(spool, from)) return moved;
  if (spool.ledger.received(from).last < next) progress.dropAll(next, 'damaged');
  return moved;
}

/** Throws a backlog away without reading it, and returns how many records it held. */
export async function purgeBacklog(spool: Spool, destination: string): Promise<number> {
  const purged = new Progress(spool, destination).dropAll(spool.ledger.next, 'purged');
  await spool.save();
  return purged;
}

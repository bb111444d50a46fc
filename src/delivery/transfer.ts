// Going through a backlog that no delivery is working on: to list it, move it or throw it away.
import type { Note, Route } from '../spool/frame.js';
import type { Spool } from '../spool/spool.js';
import { MiB } from '../support/units.js';
import { Notifier } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import { COUNTED } from './destinations.js';
import { Feed, type Loan } from './feed.js';
import { Progress } from './progress.js';

/** What a destination is owed at the time of the call, oldest first, from its cursor or from `start`. */
export async function* readBacklog(
  spool: Spool,
  destination: string,
  signal?: AbortSignal,
  start?: number,
): AsyncGenerator<Loan> {
  const end = spool.ledger.next;
  const arrived = new Notifier();
  const ring = (): void => arrived.notify();
  const feed = new Feed(spool, destination, Math.min(MiB, spool.space.reserveBytes / 2), ring, start);
  signal?.addEventListener('abort', ring);
  try {
    for (;;) {
      await arrived.until(() => signal?.aborted || feed.exhausted || feed.peek() !== undefined);
      const batch = feed.peek()?.batch;
      const count = batch?.countLeading((index) => batch.sequence(index) < end);
      if (!count || signal?.aborted) return;
      yield feed.borrow(count);
    }
  } finally {
    signal?.removeEventListener('abort', ring);
    feed.close();
  }
}

export const keepingTime = (batch: RecordBatch, index: number): Note => ({
  acceptedAt: batch.acceptedAt(index),
});

/**
 * Puts a backlog behind what `to` is owed, and returns how many records moved. A crash leaves each
 * record in one place or the other. Without `note`, the records count as accepted now.
 */
export async function moveBacklog(
  spool: Spool,
  { from, to, note, signal }: { from: string; to: Route; note?: typeof keepingTime; signal?: AbortSignal },
): Promise<number> {
  const progress = new Progress(spool, from);
  let moved = 0;
  for await (const loan of readBacklog(spool, from, signal)) {
    const { batch } = loan;
    progress.settle(progress.begin(loan), COUNTED.moved, {
      batch,
      route: to,
      note: (index) => note?.(batch, index),
    });
    await progress.flushed();
    moved += batch.count;
  }
  if (!signal?.aborted && spool.ledger.backlog(from).records > 0)
    await writeOffIfUnreadable(spool, from, progress);
  return moved;
}

async function writeOffIfUnreadable(spool: Spool, destination: string, progress: Progress): Promise<void> {
  const { next } = spool.ledger;
  for await (const _ of readBacklog(spool, destination)) return;
  if (spool.ledger.received(destination).last < next) progress.passAll(next, 'damaged');
}

/** Throws a backlog away without reading it, and returns how many records it held. */
export async function purgeBacklog(spool: Spool, destination: string): Promise<number> {
  const purged = new Progress(spool, destination).passAll(spool.ledger.next, 'purged');
  await spool.save();
  return purged;
}

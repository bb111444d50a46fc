// Docker cuts a line into entries of 16 KiB. Apart, they are no JSON, and `redact` misses a secret across the cut.
import { MiB } from '../../support/units.js';
import { type Entry, fieldOf } from './export-parser.js';

/** How long entries wait for the rest of a line, while following. */
const WAIT_MS = 1000;
/** Room for the entries of others that come between a line's pieces. */
const BETWEEN_BYTES = 4 * MiB;
const PIECE_FIELDS = ['ID', 'ORDINAL', 'LAST', 'MESSAGE'].map((name) => `CONTAINER_PARTIAL_${name}`);

const lineIdOf = (entry: Entry): string | undefined => fieldOf(entry, 'CONTAINER_PARTIAL_ID');

/**
 * Regroups entries so that a batch ends inside a line only if the rest is overdue. What is held back at the end is
 * given only if `isLastRead`: the cursor has not passed it, so the next read finds it again.
 */
export async function* inWholeLines(
  reading: AsyncGenerator<Entry[]>,
  { maxRecord, follow, isLastRead }: { maxRecord: number; follow: boolean; isLastRead: boolean },
): AsyncGenerator<Entry[]> {
  const open = new Set<string>();
  const held: Entry[] = [];
  let heldBytes = 0;
  let next: Promise<IteratorResult<Entry[]>> | undefined;
  let overdue: Promise<undefined> | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    for (;;) {
      next ??= reading.next();
      if (follow && held.length > 0)
        overdue ??= new Promise((resolve) => (timer = setTimeout(resolve, WAIT_MS, undefined)));
      const result = await (overdue ? Promise.race([next, overdue]) : next);
      if (result) next = undefined;
      if (result?.done) break;
      let whole = 0;
      for (const entry of result?.value ?? []) {
        const id = lineIdOf(entry);
        if (id && fieldOf(entry, 'CONTAINER_PARTIAL_LAST') === 'true') open.delete(id);
        else if (id) open.add(id);
        held.push(entry);
        heldBytes += entry.bytes;
        if (open.size === 0) whole = held.length;
      }
      if (!result || heldBytes > maxRecord + BETWEEN_BYTES) {
        open.clear();
        whole = held.length;
      }
      if (whole === 0) continue;
      clearTimeout(timer);
      overdue = undefined;
      const batch = held.splice(0, whole);
      heldBytes = held.reduce((sum, { bytes }) => sum + bytes, 0);
      yield batch;
    }
    if (isLastRead) yield held;
  } finally {
    clearTimeout(timer);
    // A read that is under way ends only with journalctl, so it is not waited for.
    next?.catch(() => {});
    const closed = reading.return(undefined);
    if (!next) await closed;
  }
}

/** Each line's later pieces go into its first. */
export function joinPieces(entries: Entry[]): Entry[] {
  const firsts = new Map<string, Entry>();
  return entries.filter((entry) => {
    const id = lineIdOf(entry);
    if (!id) return true;
    const first = firsts.get(id);
    if (!first) {
      firsts.set(id, entry);
      return true;
    }
    const piece = fieldOf(entry, 'MESSAGE') ?? '';
    first.fields.set('MESSAGE', [(fieldOf(first, 'MESSAGE') ?? '') + piece]);
    first.bytes += piece.length;
    for (const name of PIECE_FIELDS) first.fields.delete(name);
    return false;
  });
}

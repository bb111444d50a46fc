// The matches that a replay has yet to take, from retained records or from files.
import type { Config } from '../../config/schema.js';
import { writersOf } from '../../search/files/archives.js';
import type { Matches, SearchControl } from '../../search/matches.js';
import type { Origin } from '../../spool/origins.js';
import type { Place, ReplayOrder, StoredReplay } from './state.js';

/** They last until the next are asked for. */
export interface Found {
  matches: Matches;
  /** How many of them belong to the replay. */
  count: number;
  id(index: number): Origin['id'];
  acceptedAt(index: number): number;
  place(index: number): Place;
  /** The queues whose steps the record has been through. */
  editedBy(index: number): readonly string[];
}

export type Remainder = Pick<StoredReplay, 'order' | 'before' | 'place' | 'records'>;
type Control = Omit<SearchControl, 'after'>;

export async function* remainingMatches(
  config: Config,
  rest: Remainder,
  control: Control,
): AsyncGenerator<Found> {
  const { files, limit = Infinity } = rest.order;
  let left = limit - rest.records;
  if (left <= 0) return;
  for await (const found of files ? inFiles(config, rest, files, control) : inSpool(config, rest, control)) {
    found.count = Math.min(found.count, left);
    left -= found.count;
    if (found.count > 0) yield found;
    if (left === 0 || found.count < found.matches.count) return;
  }
}

/** A replay under way holds its records past their queues' limits, so its search must not apply those. */
export function withoutRetainLimits(config: Config): Config {
  const queues = Object.entries(config.queues).map(([name, queue]) => [
    name,
    queue.retain ? { ...queue, retain: {} } : queue,
  ]);
  return { ...config, queues: Object.fromEntries(queues) };
}

async function* inSpool(
  config: Config,
  { order, before, place }: Remainder,
  control: Control,
): AsyncGenerator<Found> {
  const { searchRetained } = await import('../../search/retained.js');
  for await (const matches of searchRetained(config, order.query, { ...control, after: place.after })) {
    let { count } = matches;
    while (count > 0 && matches.position(count - 1) >= before) count--;
    yield {
      matches,
      count,
      id: (index) => matches.position(index),
      acceptedAt: (index) => matches.acceptedAt(index),
      place: (index) => ({ file: 0, after: matches.position(index) }),
      editedBy: (index) => matches.queues(index),
    };
  }
}

/** Each file has a search of its own, so that one which is lost does not shift the positions in the others. */
async function* inFiles(
  config: Config,
  { order, place }: Remainder,
  files: NonNullable<ReplayOrder['files']>,
  control: Control,
): AsyncGenerator<Found> {
  const { searchFiles } = await import('../../search/files/index.js');
  const writers = writersOf(config);
  const sizeUpTo = (end: number): number =>
    files.listed.slice(0, end).reduce((sum, { size }) => sum + size, 0);
  const total = sizeUpTo(files.listed.length);
  for (
    let { file, after } = place;
    file < files.listed.length && !control.signal?.aborted;
    file++, after = -1
  ) {
    const entry = files.listed[file];
    const queues = writers(entry.path);
    const doneBefore = sizeUpTo(file);
    const onProgress = (done: number): void => control.onProgress?.(doneBefore + done, total);
    const one = { ...files, paths: [], listed: [entry] };
    for await (const matches of searchFiles(config, order.query, one, { ...control, after, onProgress })) {
      yield {
        matches,
        count: matches.count,
        id: (index) => matches.id(index),
        // A file does not say when a record was accepted. Its own time is nearest, unless the file is older.
        acceptedAt: (index) => Math.floor(Math.min(matches.time(index), matches.acceptedAt(index))),
        place: (index) => ({ file, after: matches.position(index) }),
        editedBy: () => queues,
      };
    }
  }
}

// Searches the records that queues retain, in the order in which they were accepted.
import type { Config } from '../config/schema.js';
import { hiddenAtIntake } from '../ingest/hiding.js';
import { mayContinueSecret } from '../ingest/redact/redactor.js';
import { loadModules } from '../ingest/steps/preload.js';
import { ByteWriter } from '../json/byte-writer.js';
import type { FrameView } from '../spool/frame.js';
import { openRetained } from '../spool/retained.js';
import { Reporter } from '../support/reporter.js';
import { KiB } from '../support/units.js';
import { Candidates } from './candidates.js';
import { NOTHING_RETAINS, rangeGaps, uncombinedGap, withheldGap } from './coverage.js';
import { Filter } from './filter.js';
import { type Label, type LabelOf, labeller } from './labels.js';
import { type Identities, Matches, type SearchControl } from './matches.js';
import { Prefilter } from './prefilter/index.js';
import { needlesOf } from './prefilter/needles.js';
import { type Query, QueryError } from './query.js';
import { RecordReader } from './record-reader.js';
import { addedBy, editOf, isEmpty, keepsTimes, viewOf } from './views.js';

/** A batch of this size stays in the processor's cache from its copy to its last test. */
const BATCH_BYTES = 256 * KiB;
/** A match does not wait longer than this for others to fill its batch. */
const GATHER_MS = 50;

/** The queues that the query reads. */
export function queuesOf({ queues }: Config, { queue }: Query): string[] {
  const retaining = Object.keys(queues).filter((name) => queues[name].retain);
  if (queue === undefined || retaining.includes(queue)) return queue === undefined ? retaining : [queue];
  const problem = Object.hasOwn(queues, queue)
    ? `queue ${queue} has no "retain"`
    : `there is no queue "${queue}"`;
  throw new QueryError(retaining.length > 0 ? `${problem}; these retain: ${retaining.join(', ')}` : problem);
}

/** Those of `indexes` whose records hold one of the `hits`. Both rise. */
function holding(hits: readonly number[], frame: FrameView, indexes: Uint32Array): number[] {
  const held: number[] = [];
  let low = 0;
  for (const hit of hits) {
    // The first record that ends after the hit.
    for (let high = indexes.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (frame.offset(indexes[middle] + 1) <= hit) low = middle + 1;
      else high = middle;
    }
    if (low < indexes.length && frame.offset(indexes[low]) <= hit) held.push(indexes[low++]);
  }
  return held;
}

/** A match's position is its sequence number. Throws `QueryError`. */
export async function* searchRetained(
  config: Config,
  query: Query,
  control: SearchControl = {},
): AsyncGenerator<Matches> {
  const {
    signal,
    after = -1,
    reverse,
    onProgress,
    onGap = () => {},
    report = new Reporter(() => {}),
  } = control;
  const queues = queuesOf(config, query);
  if (queues.length === 0) return onGap(NOTHING_RETAINS);
  // A module that is missing would hide nothing.
  loadModules({
    baseDir: config.baseDir,
    queues: Object.fromEntries(queues.map((name) => [name, config.queues[name]])),
  });
  const filter = new Filter(query, config);
  const reader = await openRetained(config.spool.dir, config.queues, { report });
  for (const gap of rangeGaps(queues, reader.extents, query, config)) onGap({ ...gap, isOfRange: true });

  const atIntake = hiddenAtIntake(config);
  const hiding = isEmpty(atIntake) ? [] : [editOf(atIntake, queues.join(', '), config, report)];
  const labelsOf = labeller(queues, filter, (names) => {
    const view = viewOf(names, config, report);
    if (view) return [...hiding, ...view];
    onGap(uncombinedGap(names));
    return undefined;
  });
  const edits = [atIntake, ...queues.map((queue) => config.queues[queue])];
  const mayAdd = edits.every(isEmpty) ? undefined : addedBy(edits.flatMap(({ steps }) => steps));
  const prefilter = new Prefilter(needlesOf(query, mayAdd, true));
  const candidates = new Candidates(BATCH_BYTES);
  const position = (index: number): number => candidates.sequences[index];
  const identities: Identities = {
    position,
    id: (index) => `${reader.id}-${position(index)}`,
    queues: (index) => candidates.labelOf(index).queues,
  };
  let hits: number[] | undefined;
  const [matchReader, output] = [new RecordReader(config), new ByteWriter(0)];
  let withheld = 0;
  let dueAt = 0;
  const isDue = (): boolean => candidates.count > 0 && performance.now() >= dueAt;

  function* flush(): Generator<Matches> {
    withheld += candidates.edit();
    const lines = candidates.lines(matchReader.levels);
    const chosen = filter.select(lines, candidates.areInRange);
    if (chosen.length > 0 && !signal?.aborted)
      yield new Matches(lines, chosen, identities, matchReader, output);
    candidates.clear();
    dueAt = performance.now() + GATHER_MS;
  }

  const isIndexValid = edits.every(keepsTimes);
  const frames = reader.frames({
    queues,
    // The index has whole milliseconds.
    ...(isIndexValid && { since: query.since && Math.floor(query.since), until: query.until }),
    from: after + 1,
    reverse,
    wants(body) {
      hits = prefilter.hitsIn(body);
      return hits?.length !== 0 || isDue();
    },
    onProgress,
    signal,
  });
  for await (const { frame, indexes: retained } of frames) {
    const { keys, routes, routeOf, times } = frame.manifest;
    const isInRange =
      isIndexValid && times !== undefined && Object.values(times).every((range) => filter.coversTimes(range));
    const byRoute: LabelOf[] = [];
    const labelAt = (label: number): Label | null => {
      byRoute[routeOf[label]] ??= labelsOf(routes[routeOf[label]]);
      return byRoute[routeOf[label]](keys[label]);
    };
    let indexes = hits ? holding(hits, frame, retained) : retained;
    if (hits && mayAdd && indexes.some((index) => mayContinueSecret(frame.body, frame.offset(index))))
      indexes = retained;
    for (let at = 0; at < indexes.length; ) {
      candidates.areInRange &&= isInRange;
      at = candidates.add(frame, indexes, at, labelAt);
      if (candidates.isFull) yield* flush();
    }
    if (isDue()) yield* flush();
  }
  yield* flush();
  if (withheld > 0) onGap(withheldGap(withheld));
  const { damaged, letGo } = reader.skipped;
  if (damaged > 0)
    onGap({ kind: 'unread', message: 'some of the spool is damaged, so matches may be missing' });
  if (letGo > 0)
    onGap({
      kind: 'not-retained',
      message: 'records were let go during the search, so matches may be missing',
    });
}

// Searches the records that queues retain, in the order in which they were accepted.
import type { Config } from '../config/schema.js';
import { mayContinueSecret } from '../ingest/redact/redactor.js';
import { loadModules } from '../ingest/steps/preload.js';
import type { Frame, Route } from '../spool/frame.js';
import { openRetained } from '../spool/retained.js';
import { retainedOf } from '../spool/retaining.js';
import { KiB } from '../support/units.js';
import { Candidates, type Label } from './candidates.js';
import { gapIn, NOTHING_RETAINS } from './coverage.js';
import { Matcher } from './matcher.js';
import type { Matches, SearchControl } from './matches.js';
import { needlesOf } from './needles.js';
import { type Query, QueryError } from './query.js';
import type { Identities } from './selection.js';
import { Sieve } from './sieve.js';
import { addedBy, editOf, hiddenAtIntake, isEmpty, keepsTimes, viewOf } from './views.js';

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
function holding(hits: readonly number[], frame: Frame, indexes: Uint32Array): Uint32Array {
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
  return Uint32Array.from(held);
}

/** A match's position is its sequence number. Throws `QueryError`. */
export async function* searchRetained(
  config: Config,
  query: Query,
  control: SearchControl = {},
): AsyncGenerator<Matches> {
  const { signal, after = -1, reverse, onProgress, onGap = () => {} } = control;
  const queues = queuesOf(config, query);
  if (queues.length === 0) return onGap(NOTHING_RETAINS);
  // A module that is missing would hide nothing.
  loadModules({
    baseDir: config.baseDir,
    queues: Object.fromEntries(queues.map((name) => [name, config.queues[name]])),
  });
  const matcher = new Matcher(config, query, control);
  const { report, filter } = matcher;
  const reader = await openRetained(config.spool.dir, config.queues, { report });
  for (const [queue, extent] of reader.extents) {
    const gap = queues.includes(queue) ? gapIn(queue, extent, query) : undefined;
    if (gap) onGap({ ...gap, isOfRange: true });
  }

  const atIntake = hiddenAtIntake(config);
  const hiding = isEmpty(atIntake) ? [] : [editOf(atIntake, queues.join(', '), config, report)];
  const views = new Map<string, Omit<Label, 'key'> | undefined>();
  function viewFor(route: Route): Omit<Label, 'key'> | undefined {
    const names = queues.filter((queue) => route.includes(retainedOf(queue)));
    const id = names.join(', ');
    if (!views.has(id)) {
      const view = viewOf(names, config, report);
      views.set(id, view && { queues: names, view: [...hiding, ...view] });
      const message = `left out the records that queues ${id} all retain, since their steps cannot be combined; name one with --queue`;
      if (!view) onGap({ kind: 'withheld', message });
    }
    return views.get(id);
  }

  const edits = [atIntake, ...queues.map((queue) => config.queues[queue])];
  const mayAdd = edits.every(isEmpty) ? undefined : addedBy(edits.flatMap(({ steps }) => steps));
  const sieve = new Sieve(needlesOf(query, mayAdd));
  const candidates = new Candidates(BATCH_BYTES);
  const position = (index: number): number => candidates.sequences[index];
  const identities: Identities = {
    position,
    id: (index) => `${reader.id}-${position(index)}`,
    queues: (index) => candidates.labelOf(index).queues,
  };
  let hits: number[] | undefined;
  let dueAt = 0;
  const isDue = (): boolean => candidates.count > 0 && performance.now() >= dueAt;

  function* flush(): Generator<Matches> {
    matcher.withheld += candidates.edit();
    const lines = candidates.lines(matcher.levels);
    const chosen = matcher.select(lines);
    if (chosen.length > 0 && !signal?.aborted) yield matcher.matches(lines, chosen, identities);
    candidates.clear();
    dueAt = performance.now() + GATHER_MS;
  }

  const frames = reader.frames({
    queues,
    // The index has whole milliseconds.
    ...(edits.every(keepsTimes) && { since: query.since && Math.floor(query.since), until: query.until }),
    from: after + 1,
    reverse,
    wants(body) {
      hits = sieve.hitsIn(body);
      return hits?.length !== 0 || isDue();
    },
    onProgress,
    signal,
  });
  for await (const { frame, indexes: retained } of frames) {
    const { keys, routes, routeOf } = frame.manifest;
    const viewsByRoute: (Omit<Label, 'key'> | undefined)[] = [];
    const labelAt = (label: number): Label | undefined => {
      if (!filter.wantsKey(keys[label])) return undefined;
      viewsByRoute[routeOf[label]] ??= viewFor(routes[routeOf[label]]);
      const view = viewsByRoute[routeOf[label]];
      return view && { key: keys[label], view: view.view, queues: view.queues };
    };
    let indexes = hits ? holding(hits, frame, retained) : retained;
    if (hits && mayAdd && indexes.some((index) => mayContinueSecret(frame.body, frame.offset(index))))
      indexes = retained;
    for (let at = 0; at < indexes.length; ) {
      at = candidates.add(frame, indexes, at, labelAt);
      if (candidates.isFull) yield* flush();
    }
    if (isDue()) yield* flush();
  }
  yield* flush();
  matcher.end();
  const { damaged, letGo } = reader.skipped;
  if (damaged > 0)
    onGap({ kind: 'unread', message: 'some of the spool is damaged, so matches may be missing' });
  if (letGo > 0)
    onGap({
      kind: 'not-retained',
      message: 'records were let go during the search, so matches may be missing',
    });
}

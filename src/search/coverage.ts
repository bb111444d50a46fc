// What a query asks for that a search cannot cover.
import type { Config } from '../config/schema.js';
import { covers, overlaps } from '../exchange/patterns.js';
import { windowOptionsOf } from '../exchange/windowed.js';
import type { Extent } from '../spool/retained.js';
import { formatCount } from '../support/units.js';
import type { Gap } from './matches.js';
import { formatTime, type Query } from './query.js';

export const NOTHING_RETAINS: Gap = {
  kind: 'nothing-retained',
  message: 'no queue retains its records; give one "retain: { for: 7d }", or search files with --file',
};

export const withheldGap = (count: number): Gap => ({
  kind: 'withheld',
  message: `left out ${formatCount(count, 'record')} on which a mask or remove step failed`,
});

export const uncombinedGap = (queues: readonly string[]): Gap => ({
  kind: 'withheld',
  message: `left out the records that queues ${queues.join(', ')} all retain, since their steps cannot be combined; name one with --queue`,
});

/** A queue's gap does not count if the query asks for none of its keys, or if another queue has all of those. */
export function rangeGaps(
  names: readonly string[],
  extents: ReadonlyMap<string, Extent>,
  query: Query,
  { queues, unrouted }: Config,
): Gap[] {
  const gaps = names.map((name) => gapIn(name, extents.get(name) as Extent, query));
  const hasAll = (name: string, index: number): boolean => {
    const { where, sample } = queues[name];
    return !gaps[index] && !where && sample === undefined && windowOptionsOf(queues[name]).length === 0;
  };
  const bindingsOf = (name: string): string[] => (name === unrouted ? ['#'] : queues[name].bindings);
  const isAsked = (binding: string): boolean => query.patterns.some((pattern) => overlaps(binding, pattern));
  if (!names.flatMap(bindingsOf).some(isAsked)) {
    const bindings = names.map((name) => `queue ${name} retains only ${bindingsOf(name).join(', ')}`);
    return [{ kind: 'nothing-retained', message: `no queue retains such keys: ${bindings.join('; ')}` }];
  }
  const complete = names.filter(hasAll).flatMap((name) => queues[name].bindings);
  const isKept = (pattern: string): boolean => complete.some((binding) => covers(binding, pattern));
  const isMissed = (binding: string): boolean =>
    !isKept(binding) && query.patterns.some((pattern) => overlaps(binding, pattern) && !isKept(pattern));
  return names.flatMap((name, index) => (bindingsOf(name).some(isMissed) ? (gaps[index] ?? []) : []));
}

function gapIn(queue: string, extent: Extent, { since, until }: Query): Gap | undefined {
  const { oldest, completeFrom } = extent;
  const letGo = Object.values(extent.letGo).reduce((sum, count) => sum + count, 0);
  const gone = letGo > 0 ? `; it has let go of ${formatCount(letGo, 'older record')}` : '';
  if (oldest === null)
    return { kind: 'nothing-retained', message: `queue ${queue} retains no records now${gone}` };
  const start = Math.max(oldest, completeFrom ?? oldest);
  const isRetained =
    since === undefined ? until === undefined || (until > start && completeFrom === null) : since >= start;
  if (isRetained) return undefined;
  // Records that share a millisecond may have been parted.
  const reach = start > oldest + 1 ? 'has all its records only from' : 'goes back to';
  const message = `the range reaches past what is retained: queue ${queue} ${reach} ${formatTime(start)}${gone}`;
  return { kind: 'not-retained', message };
}

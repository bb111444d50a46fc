// What a query asks for that the queues do not retain.
import type { Extent } from '../spool/retained.js';
import { formatCount } from '../support/units.js';
import type { Gap } from './matches.js';
import { formatTime, type Query } from './query.js';

export const NOTHING_RETAINS: Gap = {
  kind: 'nothing-retained',
  message: 'no queue retains its records; give one "retain: { for: 7d }", or search files with --file',
};

export function gapIn(queue: string, extent: Extent, { since, until }: Query): Gap | undefined {
  const { oldest, newest, acceptedSince } = extent;
  const letGo = Object.values(extent.letGo).reduce((sum, count) => sum + count, 0);
  const gone = letGo > 0 ? `; it has let go of ${formatCount(letGo, 'older record')}` : '';
  if (oldest === null || newest === null || acceptedSince === null)
    return { kind: 'nothing-retained', message: `queue ${queue} retains no records now${gone}` };
  // One record with a wrong time must not make it seem that all since then is there.
  const start = letGo > 0 && newest >= acceptedSince ? Math.max(oldest, acceptedSince) : oldest;
  if (since === undefined ? until === undefined || until > start : since >= start) return undefined;
  const message = `the range reaches past what is retained: queue ${queue} goes back to ${formatTime(start)}${gone}`;
  return { kind: 'not-retained', message };
}

// One page of the list: the newest matches before a position, in whatever order they are offered.
import type { RecordFacts } from '../../record/facts.js';
import type { Matches } from '../../search/matches.js';
import { type FoundRecord, PAGE_RECORDS, type Position } from '../protocol.js';
import { show } from '../records.js';

const isBefore = (time: number, sequence: number, other: Position): boolean =>
  time < other[0] || (time === other[0] && sequence < other[1]);

export class Newest {
  /** Newest first. */
  readonly records: FoundRecord[] = [];
  /** How many matches belong to earlier pages. */
  newer = 0;

  constructor(
    private readonly facts: RecordFacts,
    private readonly before: Position = [Infinity, 0],
  ) {}

  offer(matches: Matches, index: number, time: number): void {
    const { records } = this;
    const sequence = matches.position(index);
    if (!isBefore(time, sequence, this.before)) return void this.newer++;
    let place = records.length;
    while (place > 0 && !isBefore(time, sequence, records[place - 1].position)) place--;
    if (place === PAGE_RECORDS) return;
    const line = matches.bytes.toString('utf8', matches.offset(index), matches.offset(index + 1) - 1);
    const shown = show({ key: matches.key(index), line }, this.facts);
    records.splice(place, 0, { ...shown, level: matches.level(index), position: [time, sequence] });
    if (records.length > PAGE_RECORDS) records.pop();
  }
}

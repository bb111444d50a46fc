// One page of the list: the newest matches before a position, in whatever order they are offered.
import type { RecordFacts } from '../../record/facts.js';
import type { Matches } from '../../search/matches.js';
import { type FoundRecord, PAGE_RECORDS, type Position } from '../protocol.js';
import { show } from '../records.js';

const isBefore = (time: number, sequence: number, other: Position): boolean =>
  time < other[0] || (time === other[0] && sequence < other[1]);

const pageOf = <Entry extends { position: Position }>(entries: Entry[]): Entry[] =>
  entries.sort(({ position: a }, { position: b }) => b[0] - a[0] || b[1] - a[1]).slice(0, PAGE_RECORDS);

export class Newest {
  /** Newest first. */
  records: FoundRecord[] = [];
  /** How many matches belong to earlier pages. */
  newer = 0;

  constructor(
    private readonly facts: RecordFacts,
    private readonly before: Position = [Infinity, 0],
  ) {}

  /** Only the newest of a batch become text, since each of its matches may be newer than all before it. */
  offer(matches: Matches, times: Float64Array): void {
    const oldest = this.records.at(PAGE_RECORDS - 1)?.position ?? [-Infinity, 0];
    const entering: { index: number; position: Position }[] = [];
    for (let index = 0; index < matches.count; index++) {
      const sequence = matches.position(index);
      if (!isBefore(times[index], sequence, this.before)) this.newer++;
      else if (!isBefore(times[index], sequence, oldest))
        entering.push({ index, position: [times[index], sequence] });
    }
    const found = pageOf(entering).map(({ index, position }) => {
      const line = matches.bytes.toString('utf8', matches.offset(index), matches.offset(index + 1) - 1);
      return {
        ...show({ key: matches.key(index), line }, this.facts),
        level: matches.level(index),
        position,
      };
    });
    this.records = pageOf([...this.records, ...found]);
  }
}

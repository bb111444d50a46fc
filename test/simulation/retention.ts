// What must hold of a queue that retains, whatever happened.
import assert from 'node:assert/strict';
import type { Status } from '../../src/pipeline/status.js';
import { openRetained } from '../../src/spool/retained.js';
import { Reporter } from '../../src/support/reporter.js';
import { linesFrom } from '../support/retained.js';
import type { FakeDisk } from './fake-disk.js';
import type { Random } from './random.js';
import { type LogRecord, RETAINING, type Scenario } from './scenario.js';

const sizeOf = (records: LogRecord[]) =>
  records.reduce((sum, { line }) => sum + Buffer.byteLength(line) + 1, 0);

export class RetentionChecks {
  /** By record: its acceptance was no earlier than its last sending, and no later than its acknowledgement. */
  readonly sentAt: number[] = [];
  readonly acknowledgedAt: number[] = [];
  /** The records below this number were there when a purge began that was then reported done. */
  purgedBelow = 0;

  constructor(
    private readonly scenario: Scenario,
    private readonly disk: FakeDisk,
    private readonly random: Random,
  ) {}

  /** Each accepted record is retained, or counted as let go. */
  checkCounts(accepted: number, status: Status) {
    for (const queue of this.#queues) {
      const { records, letGo } = status.retained[queue];
      const counted = Object.values(letGo).reduce((sum, count) => sum + count, records);
      assert.equal(counted, this.#owed(queue, accepted).length, `the counts of ${queue} do not add up`);
      assert.equal(letGo.damaged + letGo.removed, 0, `${queue} lost records`);
    }
  }

  /** While the pipeline runs, a reader gets an unbroken stretch up to the last acknowledged record, or is told. */
  async checkLiveReader(acknowledged: number) {
    const queue = this.random.pick(this.#queues);
    const { purgedBelow } = this;
    const reverse = this.random.chance(0.5);
    const reader = await this.#open();
    const found = this.#recordsOf(await linesFrom(reader, { queues: [queue], reverse }));
    if (reverse) found.reverse();
    assert(
      found.every(({ n }, index) => n > (found[index - 1]?.n ?? purgedBelow - 1)),
      `${queue} repeats or revives records`,
    );
    if (found.length === 0 || reader.skipped.letGo > 0) return;
    const expected = this.#owed(queue, Math.max(acknowledged, found[found.length - 1].n + 1));
    assert.deepEqual(found, expected.slice(-found.length), `a reader of ${queue} missed records`);
  }

  /** With all accepted and nothing running: each queue holds the newest records that its limits allow, and no more. */
  async checkAtRest() {
    const began = Date.now();
    const reader = await this.#open();
    for (const queue of this.#queues) {
      const { for: age = Infinity, size = Infinity } = this.scenario.config.queues[queue].retain ?? {};
      const owed = this.#owed(queue);
      const found = this.#recordsOf(await linesFrom(reader, { queues: [queue] }));
      const { records, bytes, letGo } = reader.extents.get(queue) ?? assert.fail();
      assert.deepEqual(found, owed.slice(owed.length - records), `${queue} does not hold its newest records`);
      assert.equal(bytes, sizeOf(found));
      assert(bytes <= size, `${queue} is over its size`);
      for (const { n } of found) {
        assert(n >= this.purgedBelow, `a purged record of ${queue} is back`);
        assert((this.acknowledgedAt[n] ?? Infinity) + age > began, `${queue} shows a record past its age`);
      }
      const lastGone = owed.at(-records - 1);
      if (lastGone && letGo.room + letGo.purged === 0) {
        const hadTo = bytes + sizeOf([lastGone]) > size || this.sentAt[lastGone.n] + age <= Date.now();
        assert(hadTo, `${queue} let go of a record within its limits`);
      }
      if (found.length === 0) continue;
      const time = this.random.pick(found).time;
      if (time === undefined) continue;
      const near = this.#recordsOf(await linesFrom(reader, { queues: [queue], since: time, until: time }));
      for (const record of found.filter((each) => each.time === time))
        assert(near.includes(record), `the time index of ${queue} hides a record`);
    }
  }

  get #queues() {
    return Object.keys(RETAINING).filter((queue) => this.scenario.config.queues[queue]);
  }

  #owed(queue: string, accepted?: number) {
    return this.scenario.records.slice(0, accepted).filter(RETAINING[queue].takes);
  }

  #recordsOf(lines: string[]) {
    return lines.map(
      (line) =>
        this.scenario.records.find((each) => each.line === line) ?? assert.fail(`a torn record: ${line}`),
    );
  }

  #open() {
    const { spool, queues } = this.scenario.config;
    const report = new Reporter((line) => assert.match(line, /were let go before/));
    return openRetained(spool.dir, queues, { disk: this.disk, report });
  }
}

// Seeded input, cut into batches at random and with restarts between them, against the model.
import { expect, test } from 'vitest';
import { Random } from '../simulation/random.js';
import { alerted, type Entry, limited, randomEntries } from './model.js';
import { HOUR, openQueue, T0, valuesOf } from './support.js';

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 5) }, (_, seed) => seed + 1);
const FAR_APART = [T0, T0 + 5 * HOUR, Date.UTC(2200, 0, 1)];

async function run(options: object, entries: Entry[], random: Random) {
  let queue = await openQueue(options);
  for (let from = 0; from < entries.length; ) {
    const to = from + random.between(1, random.pick([3, 200]));
    void queue.write(entries.slice(from, to));
    from = to;
    if (!random.chance(0.1)) continue;
    await queue.delivered();
    await queue.close();
    queue = await openQueue(options, queue.dir, queue.out);
  }
  return { records: await queue.finish(), status: queue.sink('q/out') };
}

test.each(SEEDS)('throttle and dedupe keep what each stream would have kept alone, seed %i', async (seed) => {
  const random = new Random(seed);
  const entries = randomEntries(random, 1000, FAR_APART);
  const [max, per] = [random.pick([1, 3, 10]), random.pick([100, 1000])];
  const name = max === 1 ? 'dedupe' : 'throttle';
  const option = max === 1 ? { for: `${per}ms`, by: 'g' } : { max, per: `${per}ms`, by: 'g' };
  const ofStream = (start: number) => entries.filter(({ time }) => time >= start && time < start + HOUR);
  const expected = FAR_APART.flatMap((start) => limited(ofStream(start), max, per)).sort((a, b) => a.n - b.n);
  const { records, status } = await run({ [name]: option }, entries, random);
  expect(records).toEqual(expected);
  expect(status.droppedBy[name] ?? 0).toBe(entries.length - expected.length);
});

test.each(SEEDS)(
  'out of order, a record is dropped only beside enough that were kept, seed %i',
  async (seed) => {
    const random = new Random(seed);
    const entries = randomEntries(random, 1000, [T0, T0], 2000);
    const { records } = await run({ throttle: { max: 3, per: '500ms', by: 'g' } }, entries, random);
    const kept = new Set(valuesOf(records, 'n'));
    const dropped = entries.filter(({ n }) => !kept.has(n));
    for (const { n, g, time } of dropped) {
      const near = records.filter((each) => each.n < n && each.g === g && Math.abs(each.time - time) < 500);
      expect(near.length).toBeGreaterThanOrEqual(3);
    }
    expect(dropped.length).toBeGreaterThan(200);
  },
);

test.each(SEEDS)('alert fires where the model does, and sums up the rest, seed %i', async (seed) => {
  const random = new Random(seed);
  const entries = randomEntries(random, 1500, [T0, ...FAR_APART], random.pick([0, 700]));
  const [count, within] = random.pick([
    [1, 100],
    [4, 300],
    [10, 2000],
    [150, 50_000],
  ]);
  const cooldown = random.pick([0, 200, 5000]);
  const alert = { count, within: `${within}ms`, cooldown: `${cooldown}ms`, by: 'g' };
  const { records, status } = await run({ alert }, entries, random);
  const { alerts, summed } = alerted(entries, count, within, cooldown);
  const fired = records.filter(({ summary }) => !summary);
  expect(fired.map(({ g, sample, first }) => [g, sample.n, Date.parse(first)])).toEqual(alerts);
  expect(alerts.length).toBeGreaterThan(0);
  for (const group of ['a', 'b', 'c']) {
    const summaries = records.filter(({ summary, g }) => summary && g === group);
    expect(summaries.reduce((sum, each) => sum + each.count, 0)).toBe(
      summed.filter(({ g }) => g === group).length,
    );
  }
  expect(status.delivered + status.dropped).toBe(entries.length);
});

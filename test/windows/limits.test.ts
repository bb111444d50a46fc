import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { range } from '../support/pipeline.js';
import { burst, HOUR, openQueue, T0 } from './support.js';

type Queue = Awaited<ReturnType<typeof openQueue>>;

/** Twice as many groups as there is room for, with a record of the group "hot" after each 10,000. */
async function flood({ write }: Queue) {
  for (let round = 0; round < 14; round++) {
    const lines = range(0, 10_000).map((n) => `{"time":${T0},"g":${round * 10_000 + n}}\n`);
    await write(`{"time":${T0},"g":"hot"}\n${lines.join('')}`);
  }
}

const stateOf = ({ pipeline }: Queue) =>
  JSON.stringify(Reflect.get(pipeline, 'spool').ledger.snapshot().checkpoints).length;

test('amid a flood, dedupe keeps every new group, still limits a hot one, and says so once', async () => {
  const queue = await openQueue({ dedupe: { by: 'g' } });
  await flood(queue);
  await queue.delivered();
  expect(queue.sink('q/out')).toMatchObject({ delivered: 140_001, droppedBy: { dedupe: 13 } });
  expect(queue.messages).toEqual([expect.stringContaining('queue q: "dedupe" has reached 65,536 windows')]);
  await queue.close();
  expect(statSync(join(queue.dir, 'spool/state.a')).size).toBeLessThan(13e6);
});

test('a group that repeats amid a flood is still limited after a restart', async () => {
  const options = { dedupe: { by: 'g' } };
  const queue = await openQueue(options);
  const linesOf = (groups: unknown[]) => groups.map((g) => `{"time":${T0},"g":"${g}"}\n`).join('');
  for (const groups of [range(0, 66_000), ['late'], ['late']]) await queue.write(linesOf(groups));
  await queue.delivered();
  await queue.close();
  const next = await openQueue(options, queue.dir);
  await next.write(linesOf(['late', 60_000, 'new']));
  expect(await next.delivered()).toMatchObject([{ g: 'new' }]);
});

test('amid a flood, alert still alerts, and its state shrinks afterwards', async () => {
  const queue = await openQueue({ alert: { count: 13, by: 'g' } });
  await flood(queue);
  expect(await queue.finish()).toMatchObject([
    { g: 'hot', count: 13 },
    { g: 'hot', count: 1 },
  ]);
  expect(queue.messages).toHaveLength(1);
  expect(stateOf(queue)).toBeGreaterThan(1e6);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + HOUR });
  onTestFinished(() => void vi.useRealTimers());
  await queue.write(burst(1, T0 + HOUR));
  expect(stateOf(queue)).toBeLessThan(2000);
});

test('a count of 100,000 is reached after a backlog that has filled the room for counted records', async () => {
  const queue = await openQueue({ alert: { count: 100_000, within: '1h' } });
  const records = (count: number, hour: number) => `{"time":${T0 + hour * HOUR}}\n`.repeat(count);
  for (const hour of [0, 2, 4, 6]) await queue.write(records(90_000, hour));
  await queue.write(records(100_000, 8));
  expect(await queue.finish()).toMatchObject([{ count: 100_000, first: '2020-01-01T08:00:00.000Z' }]);
  expect(queue.messages).toEqual([]);
});

test('groups that find no room for a summary share one, and every record is in some count', async () => {
  const queue = await openQueue({ alert: { by: 'g' } });
  const records = range(0, 300).map((g) => ({ time: T0, g, text: 'x'.repeat(16_000) }));
  await queue.write([...records, ...records, ...records]);
  const alerts = await queue.finish();
  expect(alerts.reduce((sum, { count }) => sum + count, 0)).toBe(900);
  expect(alerts.filter(({ g }) => g === undefined)).toMatchObject([
    { msg: '76 more records from other groups' },
  ]);
  expect(queue.messages).toEqual([expect.stringContaining('262 pending summaries')]);
});

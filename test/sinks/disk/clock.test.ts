// Rotation and retention under a wall clock that jumps, on a machine whose uptime the test sets.
import { readdirSync } from 'node:fs';
import { beforeEach, expect, it, vi } from 'vitest';
import { parseRotated, rotatedPath } from '../../../sinks/disk/paths.js';
import { DAY_MS as DAY } from '../../../src/record/placeholders.js';
import { scratch } from '../../support/index.js';
import { filesIn, type Options, records, startSink } from './harness.js';

const HOUR = DAY / 24;
const machine = vi.hoisted(() => ({ bootedAt: 0, passed: 0, error: 0 }));
const realNow = Date.now;
const trueTime = () => realNow() + machine.passed;

vi.mock('node:os', async (original) => ({
  ...(await original<typeof import('node:os')>()),
  uptime: () => (trueTime() - machine.bootedAt) / 1000,
}));

beforeEach(() => {
  Object.assign(machine, { bootedAt: realNow() - HOUR, passed: 0, error: 0 });
  // A new value each time, so that the sink asks for the uptime again.
  const running = performance.now() + Math.random() * 1e12;
  vi.spyOn(performance, 'now').mockImplementation(() => running + process.uptime() * 1000);
  vi.spyOn(Date, 'now').mockImplementation(() => trueTime() + machine.error);
  return () => vi.restoreAllMocks();
});

const wait = (ms: number) => Object.assign(machine, { passed: machine.passed + ms });
const setClockOffBy = (error: number) => Object.assign(machine, { error });
let reboots = 0;
function switchOffFor(ms: number) {
  wait(ms);
  // Each boot has a lower uptime than the one before, which is how it shows.
  machine.bootedAt = trueTime() - HOUR + ++reboots * 60_000;
}

/** Each call is a short run, as from cron, that writes `count` records. It gives the numbers that are kept. */
function job(options: Options, dir = scratch(), checkpoint?: unknown) {
  let sink: Awaited<ReturnType<typeof startSink>> | undefined;
  let next = 1;
  return async (count = 0) => {
    sink = await (sink?.restart() ?? startSink(dir, options, { checkpoint }));
    for (const end = next + count; next < end; next++) await sink.deliver(records(next, next));
    await sink.close();
    return (Object.values(filesIn(dir)).join('').match(/\d+/g) ?? []).map(Number);
  };
}

/** Each record gets a file. */
const KEEP = { path: 'out.log', rotate: { size: 1, keepFor: '14d' } };
const JUMPS: [string, number][] = [
  ['30 days ahead', 30 * DAY],
  ['30 days back', -30 * DAY],
  ['back to 1970', DAY - realNow()],
];

it.each(JUMPS)('expires files on time when the clock goes %s for good', async (_, error) => {
  const run = job(KEEP);
  await run(2);
  wait(DAY);
  setClockOffBy(error);
  expect(await run(1)).toEqual([1, 2, 3]);
  wait(DAY);
  expect(await run(1)).toEqual([1, 2, 3, 4]);
  wait(11.9 * DAY);
  expect(await run()).toEqual([1, 2, 3, 4]);
  wait(0.6 * DAY);
  expect(await run()).toEqual([2, 3, 4]);
  wait(2 * DAY);
  expect(await run()).toEqual([4]);
});

it.each(JUMPS)('expires files on time when the clock goes %s for an hour', async (_, error) => {
  const run = job(KEEP);
  await run(2);
  wait(10 * DAY);
  setClockOffBy(error);
  await run(1);
  wait(HOUR);
  await run(1);
  setClockOffBy(0);
  await run(1);
  wait(HOUR);
  expect(await run(1)).toEqual([1, 2, 3, 4, 5, 6]);
  wait(13.8 * DAY);
  expect(await run()).toEqual([2, 3, 4, 5, 6]);
  wait(DAY);
  expect(await run()).toEqual([6]);
});

it.each(JUMPS)(
  'gives true names, and a file for each period, while the clock is briefly %s',
  async (_, error) => {
    const dir = scratch();
    const run = job({ path: 'out.log', rotate: { every: '1m' } }, dir);
    for (const off of [0, error, error, 0, 0]) {
      setClockOffBy(off);
      await run(1);
      wait(60_000);
    }
    const ages = readdirSync(dir).flatMap((name) =>
      parseRotated(name) ? trueTime() - (parseRotated(name)?.rotatedAt ?? 0) : [],
    );
    expect(ages.map((age) => Math.round(age / 60_000))).toEqual([4, 3, 2, 1]);
  },
);

it.each(JUMPS)('deletes nothing when the machine boots with its clock %s', async (_, error) => {
  const run = job(KEEP);
  await run(2);
  switchOffFor(HOUR);
  setClockOffBy(error);
  await run(1);
  wait(HOUR);
  await run(1);
  setClockOffBy(0);
  await run(1);
  wait(HOUR);
  expect(await run(1)).toEqual([1, 2, 3, 4, 5, 6]);
  wait(15 * DAY);
  expect(await run()).toEqual([6]);
});

it('expires files after a stop of a month', async () => {
  const run = job(KEEP);
  await run(3);
  wait(30 * DAY);
  expect(await run()).toEqual([3]);
});

it('expires files on a machine that is up only for each run', async () => {
  const run = job({ path: 'out.log', rotate: { size: 1, keepFor: '84h' } });
  for (let day = 0; day < 8; day++) {
    await run(1);
    switchOffFor(DAY);
  }
  expect(await run()).toEqual([4, 5, 6, 7, 8]);
});

it('deletes nothing when a new spool starts under a clock that is ahead', async () => {
  const dir = scratch();
  await job(KEEP, dir)(3);
  setClockOffBy(30 * DAY);
  expect(await job(KEEP, dir)()).toEqual([1, 2, 3]);
});

it('rotates and expires again what was stamped in the future', async () => {
  const ahead = Date.now() + 300 * DAY;
  const dir = scratch({ [rotatedPath('out.log', ahead)]: '100\n', 'out.log': '101\n' });
  const checkpoint = { next: 0, files: [['out.log', { next: 0, since: ahead }]] };
  const run = job({ path: 'out.log', rotate: { every: '1d', keepFor: '14d' } }, dir, checkpoint);
  await run(1);
  wait(2 * DAY);
  expect(await run(1)).toEqual([100, 101, 1, 2]);
  wait(13 * DAY);
  expect(await run()).toEqual([101, 1, 2]);
  wait(2 * DAY);
  expect(await run()).toEqual([2]);
});

it.each(JUMPS)('keeps the newest files by count when {date} was %s', async (_, error) => {
  const run = job({ path: '{date}.log', rotate: { keepFiles: 2 } });
  for (const off of [0, 0, 0, error]) {
    wait(DAY);
    setClockOffBy(off);
    await run(1);
  }
  setClockOffBy(0);
  expect(await run(1)).toEqual(expect.arrayContaining([3, 4, 5]));
  for (const _ of [6, 7, 8]) {
    wait(DAY);
    await run(1);
  }
  expect((await run()).filter((n) => n !== 4)).toEqual([6, 7, 8]);
  wait(DAY);
  expect(await run(1)).toEqual([7, 8, 9]);
});

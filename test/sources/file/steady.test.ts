// A file source under a steady flow, where it polls in place of watching.
import { appendFileSync, readdirSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch, textOf, until } from '../../support/index.js';
import { Harness, numbered, range } from './harness.js';

const isWatching = () =>
  readdirSync('/proc/self/fdinfo').some((fd) => textOf('/proc/self/fdinfo', fd).includes('inotify wd:'));

function isOpen(path: string) {
  return readdirSync('/proc/self/fd').some((fd) => {
    try {
      return readlinkSync(`/proc/self/fd/${fd}`) === path;
    } catch {
      return false;
    }
  });
}

async function polledSource() {
  const dir = scratch({ 'app.log': '' });
  const harness = new Harness(dir, { paths: ['*.log'] });
  const { stop } = await harness.start();
  let count = 0;
  const write = () => appendFileSync(join(dir, 'app.log'), numbered(count, ++count));
  const writer = setInterval(write, 2);
  const endFlow = () => clearInterval(writer);
  onTestFinished(endFlow);
  await until(() => count > 200 && !isWatching());
  return { dir, harness, stop, write, endFlow, count: () => count };
}

// Only Linux shows what a process watches.
const onLinux = test.runIf(process.platform === 'linux');

onLinux('a stop takes the lines that were gathering', async () => {
  const { harness, stop, write, endFlow, count } = await polledSource();
  endFlow();
  write();
  await stop();
  expect(harness.numbers).toEqual(range(0, count()));
});

onLinux('it goes back to watching when the flow ends', async () => {
  const { harness, endFlow, count } = await polledSource();
  endFlow();
  await until(isWatching);
  expect(await harness.received(count())).toEqual(range(0, count()));
});

onLinux('it watches while the spool is full, and finishes a file that comes and goes meanwhile', async () => {
  const { dir, harness, endFlow, count } = await polledSource();
  harness.full = true;
  await until(isWatching);
  endFlow();
  const job = join(dir, 'job.log');
  writeFileSync(job, numbered(count(), count() + 1));
  await until(() => isOpen(job));
  rmSync(job);
  harness.full = false;
  expect((await harness.received(count() + 1)).sort((a, b) => a - b)).toEqual(range(0, count() + 1));
});

onLinux('a new file brings the watcher back, as the next one may be short-lived', async () => {
  const { dir, harness } = await polledSource();
  writeFileSync(join(dir, 'job.log'), '{"n":-1}\n');
  await until(() => harness.numbers.includes(-1));
  expect(isWatching()).toBe(true);
});

onLinux('a backlog in one file does not hold up the lines of another', async () => {
  const { dir, harness, endFlow } = await polledSource();
  writeFileSync(join(dir, 'other.log'), '{"n":-1}\n');
  await until(() => harness.numbers.includes(-1) && !isWatching());
  endFlow();
  // Each chunk of the backlog seems to take 50 ms.
  const realNow = performance.now.bind(performance);
  let aheadMs = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => realNow() + aheadMs);
  onTestFinished(() => clock.mockRestore());
  harness.onAccept = () => {
    if (!harness.lines.at(-1)?.includes('xxx')) return;
    if (aheadMs === 250) appendFileSync(join(dir, 'other.log'), '{"n":-2}\n');
    aheadMs += 50;
  };
  appendFileSync(join(dir, 'app.log'), numbered(1e6, 1e6 + 200, 'x'.repeat(100_000)));
  const placeOf = (n: number) => harness.lines.findIndex((line) => line.startsWith(`{"n":${n}`));
  await until(() => placeOf(-2) >= 0 && placeOf(1e6 + 199) >= 0);
  expect(placeOf(-2)).toBeLessThan(placeOf(1e6 + 199));
});

onLinux('a round ends although its first files are written again before its last are read', async () => {
  const names = range(0, 20).map((n) => `${n}.log`);
  const dir = scratch(Object.fromEntries(names.map((name) => [name, ''])));
  const harness = new Harness(dir, { paths: ['*.log'] });
  await harness.start();
  await until(isWatching);
  let count = 0;
  const writeAll = () => {
    for (const name of names) appendFileSync(join(dir, name), numbered(count, ++count));
  };
  // Each read takes a few milliseconds, in which every file is written.
  harness.onAccept = () => {
    writeAll();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
  };
  writeAll();
  await until(() => !isWatching());
  harness.onAccept = () => {};
  expect((await harness.received(count)).sort((a, b) => a - b)).toEqual(range(0, count));
});

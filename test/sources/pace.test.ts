import { appendFileSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Pace } from '../../src/sources/pace.js';
import { freePort, linesOf, scratch, startDaemon, textOf, until } from '../support/index.js';
import { connectTo } from './listening.js';

/** The times of a source's rounds in two seconds of input at this rate. */
function roundsAt(bytesPerSecond: number, pace = new Pace(), from = 1000) {
  const times = [from - 1];
  for (let now = from; now < from + 2000; now = pace.dueAt) {
    pace.count(Math.ceil(((now - times[times.length - 1]) * bytesPerSecond) / 1000));
    pace.endRound(now);
    times.push(now);
  }
  return times.slice(1);
}
const lastPause = (times: number[]) => times[times.length - 1] - times[times.length - 2];

test('a steady flow is taken five times a second, and a flood in rounds of bounded size', () => {
  expect([25e3, 2.5e6, 12.5e6, 1e9].map((rate) => lastPause(roundsAt(rate)))).toEqual([
    200,
    200,
    50,
    200 / 128,
  ]);
});

test('a silence ends the long pauses', () => {
  const pace = new Pace();
  roundsAt(100, pace);
  const [first, second] = roundsAt(100, pace, 5000);
  expect(second - first).toBeLessThan(3);
});

test('sources that began at different times share their rounds', () => {
  expect(roundsAt(1e3, new Pace(), 1037).slice(-4)).toEqual(roundsAt(1e5, new Pace(), 1111).slice(-4));
});

test('lines that trickle into a file and a socket share their syncs, and all arrive in order', async () => {
  const [port, admin] = [await freePort(), await freePort()];
  const cwd = scratch({
    'in.log': '',
    'topiclog.yaml': `
sources: { file: { type: file, paths: in.log }, net: { type: tcp, listen: ${port} } }
queues: { all: { bindings: '#', sinks: { out: { type: disk, path: out.log } } } }
admin: { listen: ${admin} }`,
  });
  await startDaemon({ cwd });
  const socket = (await connectTo(port)).setNoDelay();
  const numbers = [...Array(400).keys()];
  for (const n of numbers) {
    appendFileSync(join(cwd, 'in.log'), `{"file":${n}}\n`);
    socket.write(`{"net":${n}}\n`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  await until(() => linesOf(cwd, 'out.log').length === 2 * numbers.length);
  const records = linesOf(cwd, 'out.log').map((line) => JSON.parse(line));
  for (const name of ['file', 'net'])
    expect(records.flatMap((record) => record[name] ?? [])).toEqual(numbers);
  const metrics = await (await fetch(`http://127.0.0.1:${admin}/metrics`)).text();
  expect(Number(/^topiclog_spool_sync\w*_(?:count|total) (\d+)/m.exec(metrics)?.[1])).toBeLessThan(
    numbers.length / 3,
  );
});

test('a file that is rotated, and one that appears, are read in the midst of a steady flow', async () => {
  const cwd = scratch({
    'in/app.log': '',
    'topiclog.yaml': `
sources: { file: { type: file, paths: in/*.log } }
queues: { all: { bindings: '#', sinks: { out: { type: disk, path: out.log } } } }`,
  });
  const daemon = await startDaemon({ cwd });
  const isWatched = () =>
    readdirSync(`/proc/${daemon.child.pid}/fdinfo`).some((fd) =>
      textOf(`/proc/${daemon.child.pid}/fdinfo`, fd).includes(
        ` ino:${statSync(join(cwd, 'in')).ino.toString(16)} `,
      ),
    );
  let count = 0;
  const writer = setInterval(() => appendFileSync(join(cwd, 'in/app.log'), `{"n":${count++}}\n`), 2);
  onTestFinished(() => clearInterval(writer));
  // Only Linux shows which folders a process watches.
  const polling = () => until(() => count > 50 && (process.platform !== 'linux' || !isWatched()));
  await polling();
  appendFileSync(join(cwd, 'in/other.log'), '{"other":1}\n');
  await until(() => textOf(cwd, 'out.log').includes('other'));
  await polling();
  renameSync(join(cwd, 'in/app.log'), join(cwd, 'in/app.log.1'));
  const rotatedAt = count;
  await until(() => count > rotatedAt + 20);
  clearInterval(writer);
  await until(() => linesOf(cwd, 'out.log').length === count + 1);
  expect(linesOf(cwd, 'out.log').flatMap((line) => JSON.parse(line).n ?? [])).toEqual([
    ...Array(count).keys(),
  ]);
});

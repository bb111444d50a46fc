// Two sinks, as of two spools, with one output.
import { readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { type Disk, type FileInfo, realDisk } from '../../../src/support/disk.js';
import { MiB } from '../../../src/support/units.js';
import { scratch, textOf, until } from '../../support/index.js';
import { filesIn, records, startSink, text } from './harness.js';

const PAGE = 4096;
const padded = (first: number, last: number, bytes = 1000) =>
  records(first, last, (n) => ({ line: JSON.stringify({ n, pad: 'x'.repeat(bytes) }) }));
const allText = (dir: string) => Object.values(filesIn(dir)).join('');

it.each([
  ['appended', undefined],
  ['rotated', { size: 6000 }],
  ['compressed', { size: 6000, gzip: true }],
])('repeats and tears nothing after a kill in a write, once the other has %s', async (_, rotate) => {
  const dir = scratch();
  const killed = await startSink(dir, { path: 'out.log', rotate });
  await killed.deliver(padded(1, 5));
  truncateSync(join(dir, 'out.log'), PAGE);
  const other = await startSink(dir, { path: 'out.log', rotate });
  await other.deliver(padded(101, 120));
  await other.close();
  const restarted = await killed.restart();
  await restarted.deliver(padded(1, 2));
  await restarted.deliver(padded(3, 6));
  await restarted.close();
  expect(allText(dir)).toBe(text([...padded(1, 4), ...padded(101, 120), ...padded(5, 6)]));
});

it("does not take the other's equal lines for its own after a kill", async () => {
  const dir = scratch();
  const killed = await startSink(dir, { path: 'out.log' });
  await killed.deliver(records(1, 2));
  await (await startSink(dir, { path: 'out.log' })).deliver(records(1, 4));
  await (await killed.restart()).deliver(records(1, 4));
  expect(allText(dir)).toBe(text([...records(1, 2), ...records(1, 4), ...records(3, 4)]));
});

it('repeats lines that are all alike, rather than lose one, once it has met another writer', async () => {
  const dir = scratch();
  const ticks = (first: number, last: number) => records(first, last, () => ({ line: '{"msg":"tick"}' }));
  const [killed, other] = [
    await startSink(dir, { path: 'out.log' }),
    await startSink(dir, { path: 'out.log' }),
  ];
  await killed.deliver(ticks(1, 1));
  await other.deliver(ticks(1, 1));
  await killed.deliver(ticks(2, 2));
  await other.deliver(ticks(2, 9));
  await (await killed.restart()).deliver(ticks(1, 9));
  expect(allText(dir)).toBe(text(ticks(1, 19)));
});

it('does not take a new file for the compressed one whose inode number it has', async () => {
  const dir = scratch();
  const options = { path: 'out.log', rotate: { size: 16, gzip: true } };
  const oneInode = async <T extends FileInfo | undefined>(info: Promise<T>) =>
    (await info) && { ...(await info), inode: '1' };
  const disk = {
    ...realDisk,
    stat: (path) => oneInode(realDisk.stat(path)),
    async open(...args) {
      const file = await realDisk.open(...args);
      return { ...file, stat: () => oneInode(file.stat()) };
    },
  } as Disk;
  const killed = await startSink(dir, options, { disk });
  await killed.deliver(records(1, 2));
  const bornMs = statSync(join(dir, 'out.log')).birthtimeMs;
  await until(() => Date.now() > bornMs + 20);
  const other = await startSink(dir, options, { disk });
  await other.deliver(records(9, 9));
  await other.close();
  rmSync(join(dir, 'out.log'));
  writeFileSync(join(dir, 'out.log'), '');
  await (await killed.restart()).deliver(records(1, 3));
  expect(allText(dir)).toBe(text(records(1, 3)));
});

it('finds records far into a compressed file', async () => {
  const dir = scratch();
  const options = { path: 'out.log', rotate: { size: 5 * MiB, gzip: true } };
  const list = padded(1, 6, MiB);
  const other = await startSink(dir, options);
  const killed = await startSink(dir, options);
  await other.deliver(list.slice(0, 1));
  await killed.deliver(list.slice(1, 2));
  await other.deliver(list.slice(2, 3));
  await killed.deliver(list.slice(3, 4));
  await other.deliver(list.slice(4, 5));
  await until(() => readdirSync(dir).length === 2 && readdirSync(dir).some((name) => name.endsWith('.gz')));
  await (await killed.restart()).deliver([list[1], list[3], list[5]]);
  expect(allText(dir) === text(list)).toBe(true);
});

it.each([
  ['text', 'x'.repeat(PAGE)],
  ['a whole object', `{"a":"${'x'.repeat(PAGE - 8)}"}`],
  ['half an object that no kill can have left', '{"a":'],
])('keeps %s that lacks its newline', async (_, last) => {
  const dir = scratch({ 'out.log': last });
  await (await startSink(dir, { path: 'out.log' })).deliver(records(1, 1));
  expect(textOf(dir, 'out.log')).toBe(`${last}\n{"n":1}\n`);
});

it('rotates once for a period, whichever writer reaches it first', async () => {
  const dir = scratch();
  const options = { path: 'out.log', rotate: { every: '100000d' } };
  const [a, b] = [await startSink(dir, options), await startSink(dir, options)];
  await a.deliver(records(1, 1, () => ({ acceptedAt: -1 })));
  await b.deliver(records(2, 2));
  await a.deliver(records(3, 3));
  await b.deliver(records(4, 4));
  expect(Object.values(filesIn(dir))).toEqual([text(records(1, 2)), text(records(3, 4))]);
});

it('lets a writer in beside one that is never idle', async () => {
  const dir = scratch();
  const [busy, other] = [
    await startSink(dir, { path: 'out.log' }),
    await startSink(dir, { path: 'out.log' }),
  ];
  await busy.deliver(records(1, 1));
  let done = false;
  const delivering = other.deliver(records(0, 0)).finally(() => {
    done = true;
  });
  for (let n = 2; !done; n++) await busy.deliver(records(n, n));
  expect(await delivering).toMatchObject({ kind: 'delivered' });
});

it('recovers by a checkpoint that knows only the inode', async () => {
  const dir = scratch({ 'out.log': '{"n":1}\n{"n":2}\n{"n' });
  const position = { inode: String(statSync(join(dir, 'out.log')).ino), offset: 8 };
  const checkpoint = { next: 2, files: [['out.log', { next: 2, position, since: 0 }]] };
  await (await startSink(dir, { path: 'out.log' }, { checkpoint })).deliver(records(1, 4));
  expect(textOf(dir, 'out.log')).toBe(text(records(1, 4)));
});

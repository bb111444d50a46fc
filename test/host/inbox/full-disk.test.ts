// The spool's folder counts as a disk of its own here. test/interop/full-disk.test.ts mounts a real one.
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../../src/config/load.js';
import { makeRoom } from '../../../src/host/inbox/room.js';
import { InboxWriter } from '../../../src/host/inbox/writer.js';
import { Owner } from '../../../src/host/owner/owner.js';
import { prepareFolder } from '../../../src/spool/folder.js';
import { fileName, headerLine } from '../../../src/spool/inbox/files.js';
import { packPiece, readPacked, unpackedSize } from '../../../src/spool/inbox/packing.js';
import { realDisk } from '../../../src/support/disk.js';
import { KiB, MiB } from '../../../src/support/units.js';
import { appFolder, upTo } from '../../support/apps.js';
import { ndjson, recordingReporter, scratch, textOf, until } from '../../support/index.js';

const BLOCK = 4 * KiB;
const HEADER = headerLine({ keyed: false, levels: {}, overflowed: 0 });
const disk = vi.hoisted(() => ({ free: (): number => 2 ** 40 }));

vi.mock('node:fs', async (original) => ({
  ...(await original<typeof import('node:fs')>()),
  statfsSync: () => ({ blocks: 1, bsize: 1, bavail: disk.free() }),
}));

afterEach(() => {
  vi.restoreAllMocks();
});

const onDisk = (bytes: number) => Math.ceil(bytes / BLOCK) * BLOCK;
const lines = (numbers: number[]) => ndjson(numbers.map((n) => ({ n, msg: 'x'.repeat(200) })));

function setUp(size: number) {
  const app = appFolder();
  const config = loadConfig(join(app.cwd, 'topiclog.yaml'));
  const { dir } = config.spool;
  prepareFolder(config.spool);
  const sizeOf = (name: string) => {
    const stats = statSync(join(dir, name), { throwIfNoEntry: false });
    return stats?.isFile() ? onDisk(stats.size) : 0;
  };
  const used = () =>
    readdirSync(dir, { recursive: true, encoding: 'utf8' }).reduce((sum, name) => sum + sizeOf(name), 0);
  disk.free = () => Math.max(0, size - used());
  const { open } = realDisk;
  vi.spyOn(realDisk, 'freeBytes').mockImplementation(async () => disk.free());
  vi.spyOn(realDisk, 'open').mockImplementation(async (path, ...rest) => {
    const file = await open(path, ...rest);
    const write: typeof file.write = async (bytes, position) => {
      const growth = (position ?? 0) + bytes.length - onDisk((await file.stat()).size);
      if (growth > disk.free()) throw Object.assign(new Error('ENOSPC'), { code: 'ENOSPC' });
      return file.write(bytes, position);
    };
    return path.startsWith(dir) ? { ...file, write } : file;
  });
  const own = async () => {
    const owner = await Owner.take(config, { role: 'daemon', report: recordingReporter().report });
    onTestFinished(() => owner.close());
  };
  const expectDrained = async (count: number) => {
    await until(() => app.inboxes().length === 0 && app.records().length >= count);
    expect(app.records().map(({ n }) => n)).toEqual(upTo(count));
  };
  const fill = () => {
    size = used();
  };
  return { ...app, config, dir, own, fill, expectDrained };
}

test('writers leave the spool the room to drain them', async () => {
  const { config, own, expectDrained } = setUp(3 * MiB);
  const writer = new InboxWriter(config);
  let count = 0;
  while (count < 20_000 && !writer.write(lines([count]))) count++;
  writer.seal();
  expect(disk.free()).toBeGreaterThan(256 * KiB);
  expect(count).toBeGreaterThan(8000);
  await own();
  await expectDrained(count);
});

test('a few records drain from a disk that something else has filled', async () => {
  const { config, own, fill, expectDrained } = setUp(24 * MiB);
  const writer = new InboxWriter(config);
  writer.write(lines(upTo(5)));
  writer.seal();
  fill();
  await own();
  await expectDrained(5);
});

test('an inbox that took the last byte drains, with no reserve and no state files', async () => {
  const { dir, own, fill, expectDrained } = setUp(24 * MiB);
  writeFileSync(join(dir, 'inbox', fileName('app', 0)), HEADER + lines(upTo(8000)));
  fill();
  await own();
  await expectDrained(8000);
});

test('a packed file counts and reads as before, whatever pieces a crash has left', async () => {
  const { dir, own, status, expectDrained } = setUp(24 * MiB);
  const path = join(dir, 'inbox', fileName('app', 0));
  const text = lines(upTo(3000));
  writeFileSync(path, HEADER + text);
  for (const block of [1, 7, 100]) writeFileSync(`${path}.${block * BLOCK}.gz`, 'torn');
  writeFileSync(join(dir, 'inbox', `${fileName('removed', 0)}.${BLOCK}.gz`), '');
  makeRoom(dir, Infinity);
  expect(statSync(path).size).toBeLessThanOrEqual(2 * BLOCK);
  expect((await status()).inbox).toMatchObject({ files: 1, bytes: text.length });
  await own();
  await expectDrained(3000);
});

test('packing keeps every byte', () => {
  const text = fc.array(fc.tuple(fc.string({ maxLength: 50 }), fc.nat(400)), { maxLength: 40 });
  fc.assert(
    fc.property(text, fc.nat(10_000), fc.nat(300_000), (runs, skipped, length) => {
      const content = HEADER + runs.map(([run, times]) => run.repeat(times)).join('\n');
      const dir = scratch({ 'a.log': content });
      const path = join(dir, 'a.log');
      while (packPiece(path) > 0);
      const { size } = statSync(path);
      expect(unpackedSize(path, size)).toBe(content.length);
      const buffer = Buffer.alloc(length);
      const read = buffer.toString('utf8', 0, readPacked(path, size, buffer, size + skipped));
      expect(textOf(path) + read).toBe(
        content.slice(0, size) + content.slice(size + skipped).slice(0, length),
      );
    }),
    { seed: 1, numRuns: 40 },
  );
});

import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { scratch, until } from '../../support/index.js';
import { Harness, numbered, range } from './harness.js';

const WIDE = 'x'.repeat(1000);

describe('paths', () => {
  test('are read in the order given, each file once however many names it has', async () => {
    const dir = scratch({
      'z.log': numbered(0, 2),
      'in/a.log': numbered(2, 4),
      'in/b/c.log': numbered(4, 6),
    });
    fs.linkSync(join(dir, 'z.log'), join(dir, 'in/hard.log'));
    fs.symlinkSync('a.log', join(dir, 'in/soft.log'));
    const source = new Harness(dir, { paths: ['z.log', 'in/**/*.log', 'in/a.log'] });
    expect(await source.once()).toBe(true);
    expect(source.numbers).toEqual(range(0, 6));
    expect([...new Set(source.origins)]).toEqual(
      ['z.log', 'in/a.log', 'in/b/c.log'].map((name) => join(dir, name)),
    );
  });

  test("say so when they match a file that may be a sink's", async () => {
    const dir = scratch({ 'app.log': numbered(0, 1) });
    const source = new Harness(dir, { paths: ['*.log'] });
    source.ownOutputs = [join(dir, 'app.log')];
    await source.once();
    expect(source.lines).toEqual([]);
    expect(source.messages).toEqual([expect.stringContaining(`does not read ${join(dir, 'app.log')}`)]);
  });

  test('that exist as typed are no globs', async () => {
    const dir = scratch({
      'a [1] (x)/b[1].log': numbered(0, 1),
      'a [1] (x)/b1.log': 'no\n',
      'a [1] (x)/c.txt': numbered(1, 2),
    });
    const source = new Harness(dir, { paths: [join(dir, 'a [1] (x)/b[1].log'), 'a [1] (x)/*.txt'] });
    await source.once();
    expect(source.numbers).toEqual([0, 1]);
  });

  test('leave out what is excluded, and what we write ourselves', async () => {
    const names = ['in/a.log', 'in/debug.log', 'in/old/b.log', 'in/x/tmp/c.log', 'in/out.log'];
    const dir = scratch(Object.fromEntries(names.map((name) => [name, `${name}\n`])));
    const source = new Harness(dir, { paths: ['in/**/*.log'], exclude: ['debug*', 'in/old/*', '**/tmp/**'] });
    source.ownOutputs = [join(dir, 'in/out.log')];
    await source.once();
    expect(source.lines).toEqual(['in/a.log']);
  });

  test("give a log's rotated files before the log", async () => {
    const dir = scratch({
      'app.log': numbered(30, 40),
      'app.log.1': numbered(20, 30),
      'app.log.2.gz': gzipSync(numbered(10, 20)),
      'app.log.10.gz': gzipSync(numbered(0, 10)),
    });
    const source = new Harness(dir, { paths: ['app.log*'] });
    await source.once();
    expect(source.numbers).toEqual(range(0, 40));
  });

  test('may name different files with the same bytes', async () => {
    const dir = scratch({ 'a/app.log': numbered(0, 100), 'a/other.log': numbered(0, 100), 'b/.keep': '' });
    const source = new Harness(dir, { paths: ['*/*.log'] });
    await source.start();
    await source.received(200);
    fs.writeFileSync(join(dir, 'b/app.log'), numbered(0, 100));
    expect(await source.received(300)).toEqual([...range(0, 100), ...range(0, 100), ...range(0, 100)]);
  });
});

describe('under --once', () => {
  test.each([
    ['absent.log', 'there is no such file'],
    ['folder', 'it is a folder'],
    ['pipe', 'it is a pipe'],
    ['loop', 'ELOOP'],
    ['old.log.xz', 'it is compressed'],
    ['text.gz', 'it is not gzip data'],
  ])('%s is named, and the other files are read', async (name, cause) => {
    const dir = scratch({
      'app.log': numbered(0, 3),
      'folder/a.log': 'no\n',
      'old.log.xz': 'no\n',
      'text.gz': 'not packed\n',
    });
    execFileSync('mkfifo', [join(dir, 'pipe')]);
    fs.symlinkSync('loop', join(dir, 'loop'));
    const source = new Harness(dir, { paths: [name, 'app.log'] });
    expect(await source.once()).toBe(false);
    expect(source.numbers).toEqual([0, 1, 2]);
    expect(source.messages).toEqual([expect.stringContaining(`cannot read ${join(dir, name)}: ${cause}`)]);
  });

  test('a glob that matches nothing is only reported', async () => {
    const source = new Harness(scratch(), { paths: ['in/*.log'] });
    expect(await source.once()).toBe(true);
    expect(source.messages).toEqual([expect.stringMatching(/no file matches .*in\/\*\.log/)]);
  });

  test('only what the file held at the start is read, and progress is told', async () => {
    const text = numbered(0, 2000, WIDE);
    const dir = scratch({ 'app.log': text });
    const source = new Harness(dir);
    source.full = true;
    const run = await source.start({}, true);
    expect(run.source.progress?.()).toEqual({ done: 0, total: text.length });
    fs.appendFileSync(join(dir, 'app.log'), numbered(2000, 2010));
    source.full = false;
    await run.source.ended;
    expect(source.numbers).toEqual(range(0, 2000));
    expect(run.source.progress?.()).toEqual({ done: text.length, total: text.length });
  });

  test('half a JSON line is reported and left for the next run', async () => {
    const dir = scratch({ 'app.log': '{"n":0}\n{"n":' });
    const source = new Harness(dir);
    await source.once();
    expect(source.messages).toEqual([expect.stringContaining('ends in an unfinished record, at byte 8')]);
    fs.appendFileSync(join(dir, 'app.log'), '1}');
    await source.once();
    await source.once();
    expect(source.numbers).toEqual([0, 1]);
  });

  test('a line over maxRecord is refused once', async () => {
    const dir = scratch({ 'app.log': numbered(0, 1) + numbered(1, 2, WIDE.repeat(2000)) + numbered(2, 3) });
    const source = new Harness(dir, { paths: ['app.log'], maxRecord: '64KiB' });
    expect(await source.once()).toBe(false);
    expect(await source.once()).toBe(true);
    expect(source.numbers).toEqual([0, 2]);
    expect(source.oversized).toHaveLength(1);
  });

  test.each(['app.log', 'app.log.gz'])('%s is resumed after a stop in the middle', async (name) => {
    const text = numbered(0, 5000, WIDE);
    const source = new Harness(scratch({ [name]: name.endsWith('.gz') ? gzipSync(text) : text }), {
      paths: [name],
    });
    source.onAccept = () => {
      source.full = source.lines.length > 1000;
    };
    const { stop } = await source.start({}, true);
    await source.received(1001);
    await stop();
    expect(source.lines.length).toBeLessThan(5000);
    source.onAccept = () => {};
    source.full = false;
    await source.once();
    await source.once();
    expect(source.numbers).toEqual(range(0, 5000));
  });

  test('an unfinished gzip file is read as far as it goes, and the rest later', async () => {
    const packed = gzipSync(numbered(0, 50_000));
    const dir = scratch({ 'a.gz': packed.subarray(0, packed.length / 2) });
    const source = new Harness(dir, { paths: ['a.gz'] });
    expect(await source.once()).toBe(false);
    expect(source.lines.length).toBeGreaterThan(10_000);
    fs.writeFileSync(join(dir, 'a.gz'), packed);
    expect(await source.once()).toBe(true);
    expect(source.numbers).toEqual(range(0, 50_000));
  });
});

describe('checkpoints', () => {
  test('outlast a run on other files, a new name and compression', async () => {
    const dir = scratch({ 'a.log': numbered(0, 10), 'b.log': numbered(10, 20) });
    const source = new Harness(dir);
    await source.once({ paths: ['a.log'] });
    await source.once({ paths: ['b.log'] });
    fs.appendFileSync(join(dir, 'a.log'), numbered(20, 30));
    await source.once({ paths: ['a.log'] });
    fs.renameSync(join(dir, 'a.log'), join(dir, 'c.log'));
    await source.once({ paths: ['b.log'] });
    await source.once({ paths: ['c.log'] });
    execFileSync('gzip', [join(dir, 'c.log')]);
    await source.once({ paths: ['c.log.gz'] });
    expect(source.numbers).toEqual(range(0, 30));
    expect(source.messages).toEqual([]);
  });

  test('pass from one source to another and back', async () => {
    const dir = scratch({ 'app.log': numbered(0, 10) });
    const [first, second] = [new Harness(dir), new Harness(dir, { paths: ['*.log'] })];
    first.former = second.checkpoints;
    second.former = first.checkpoints;
    for (const [i, source] of [first, second, first, second].entries()) {
      await source.once();
      fs.appendFileSync(join(dir, 'app.log'), numbered(10 * i + 10, 10 * i + 20));
    }
    expect(first.numbers).toEqual([...range(0, 10), ...range(20, 30)]);
    expect(second.numbers).toEqual([...range(10, 20), ...range(30, 40)]);
  });

  test('of files that are gone are removed after an hour', async () => {
    const dir = scratch({ 'other.txt~': '' });
    const source = new Harness(dir, { paths: ['*.log'] });
    await source.once();
    const empty = new Map(source.checkpoints);
    for (const name of ['a.log', 'b.txt']) fs.writeFileSync(join(dir, name), `${name}\n`);
    await source.once({ paths: ['*.log', '*.txt'] });
    expect(source.checkpoints.size).toBe(empty.size + 2);
    for (const name of ['a.log', 'b.txt']) fs.rmSync(join(dir, name));
    await source.once();
    vi.setSystemTime(Date.now() + 3_700_000);
    onTestFinished(() => void vi.useRealTimers());
    await source.once();
    expect([...source.checkpoints.keys()]).toEqual([...empty.keys(), 'gaps']);
  });

  test('that are damaged give a message and repeats, not a gap', async () => {
    const source = new Harness(scratch({ 'app.log': numbered(0, 3) }));
    await source.once();
    for (const key of source.checkpoints.keys()) source.checkpoints.set(key, { offset: 'x' });
    await source.once();
    expect(source.numbers).toEqual([0, 1, 2, 0, 1, 2]);
    expect(source.messages).toEqual([expect.stringContaining('a checkpoint is damaged')]);
  });

  test('hold none of the text that was read', async () => {
    const source = new Harness(scratch({ 'app.log': '{"password":"hunter2"}\n' }));
    await source.once();
    expect(JSON.stringify([...source.checkpoints])).not.toContain('hunter2');
  });
});

describe('following', () => {
  test('finds files and folders that appear later', async () => {
    const dir = scratch();
    const source = new Harness(dir, { paths: ['in/**/*.log', 'late/app.log'] });
    await source.start();
    for (const [n, name] of ['in/a.log', 'in/b/c/d.log', 'late/app.log'].entries()) {
      fs.mkdirSync(join(dir, name, '..'), { recursive: true });
      fs.writeFileSync(join(dir, name), numbered(n, n + 1));
      await source.received(n + 1);
    }
    expect(source.numbers).toEqual([0, 1, 2]);
  });

  test('finds lines of which no event tells', async () => {
    const dir = scratch({ 'in/app.log': '', 'unwatched/.keep': '' });
    fs.linkSync(join(dir, 'in/app.log'), join(dir, 'unwatched/app.log'));
    const source = new Harness(dir, { paths: ['in/app.log'] });
    await source.start();
    for (const n of [0, 1]) {
      fs.appendFileSync(join(dir, 'unwatched/app.log'), numbered(n, n + 1));
      await source.received(n + 1);
    }
    expect(source.numbers).toEqual([0, 1]);
  });

  test('joins a long line that is written in pieces, and takes a last object without its newline', async () => {
    const dir = scratch({ 'app.log': '', 'marker.log': '' });
    const source = new Harness(dir, { paths: ['*.log'] });
    await source.start();
    const line = numbered(3, 4, WIDE.repeat(2000)).trim();
    for (const n of range(0, 3)) {
      fs.appendFileSync(join(dir, 'app.log'), line.slice(n * 600_000, (n + 1) * 600_000));
      fs.appendFileSync(join(dir, 'marker.log'), numbered(n, n + 1));
      await source.received(n + 1);
    }
    fs.appendFileSync(join(dir, 'app.log'), line.slice(3 * 600_000));
    expect(await source.received(4)).toEqual(range(0, 4));
    expect(source.lines[3]).toBe(line);
  });

  test('lets no busy file starve another', async () => {
    const dir = scratch({ 'a.log': numbered(1, 10_000, WIDE), 'b.log': numbered(0, 1) });
    const source = new Harness(dir, { paths: ['*.log'] });
    await source.start();
    expect((await source.received(10_000)).indexOf(0)).toBeLessThan(1000);
  });

  test('holds a bounded number of descriptors for any number of files', async () => {
    const names = range(0, 1500).map((n) => `${n}.log`);
    const dir = scratch(Object.fromEntries(names.map((name, n) => [name, numbered(n, n + 1)])));
    const descriptors = () => fs.readdirSync('/dev/fd').length;
    const before = descriptors();
    const source = new Harness(dir, { paths: ['*.log'] });
    const { stop } = await source.start();
    await source.received(1500);
    for (const [n, name] of names.entries()) fs.appendFileSync(join(dir, name), numbered(1500 + n, 1501 + n));
    expect((await source.received(3000)).toSorted((a, b) => a - b)).toEqual(range(0, 3000));
    expect(descriptors() - before).toBeLessThan(270);
    await stop();
    expect(descriptors() - before).toBeLessThan(5);
  });

  test('accepts nothing more when it is stopped while it waits for room', async () => {
    const source = new Harness(scratch({ 'app.log': numbered(0, 3000, WIDE) }));
    source.full = true;
    await (await source.start({}, true)).stop();
    expect(source.lines).toEqual([]);
    source.full = false;
    await source.once();
    expect(source.numbers).toEqual(range(0, 3000));
  });

  test('finishes a deleted file when it is stopped', async () => {
    const dir = scratch({ 'app.log': numbered(0, 3000, WIDE) });
    const source = new Harness(dir);
    source.full = true;
    const { stop } = await source.start();
    fs.rmSync(join(dir, 'app.log'));
    source.full = false;
    await stop();
    expect(source.numbers).toEqual(range(0, 3000));
  });

  test('startAt: end passes over the whole lines that are there at the very first start only', async () => {
    const dir = scratch({
      'a.log': `${numbered(100, 200)}{"n":`,
      'old.log.gz': gzipSync(numbered(200, 2000)),
    });
    const source = new Harness(dir, { paths: ['*'], startAt: 'end' });
    const { stop } = await source.start();
    fs.appendFileSync(join(dir, 'a.log'), '0}\n');
    await source.received(1);
    fs.writeFileSync(join(dir, 'b.log'), numbered(1, 2));
    await source.received(2);
    await stop();
    fs.appendFileSync(join(dir, 'a.log'), numbered(2, 3));
    fs.writeFileSync(join(dir, 'c.log'), numbered(3, 4));
    await source.once();
    expect(source.numbers).toEqual(range(0, 4));
  });

  test('startAt: end reads all of a long line that is being written', async () => {
    const line = numbered(0, 1, WIDE.repeat(200));
    const dir = scratch({ 'app.log': numbered(100, 200) + line.slice(0, -10) });
    const source = new Harness(dir, { paths: ['app.log'], startAt: 'end' });
    await source.once();
    fs.appendFileSync(join(dir, 'app.log'), line.slice(-10));
    await source.once();
    expect(source.numbers).toEqual([0]);
  });

  test('startAt: end reads a file from its start that was not there at the first start', async () => {
    const dir = scratch();
    const source = new Harness(dir, { paths: ['app.log'], startAt: 'end' });
    await source.once();
    fs.writeFileSync(join(dir, 'app.log'), numbered(0, 3));
    await source.start();
    await until(() => expect(source.numbers).toEqual([0, 1, 2]));
  });
});

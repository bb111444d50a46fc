import { readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { type FrameQuery, openRetained } from '../../src/spool/retained.js';
import { Spool } from '../../src/spool/spool.js';
import { type Disk, realDisk } from '../../src/support/disk.js';
import { ndjson, recordingReporter, scratch, until } from '../support/index.js';
import { configIn, DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';
import { linesFrom } from '../support/retained.js';

const HOUR = 3600_000;
const PAD = { pad: 'x'.repeat(200) };
const all = (retain: object, more: object = {}) => ({ bindings: ['#'], retain, ...more });

async function open(config: object, sinks = {}, dir = scratch(), disk?: Disk) {
  const opened = await openPipeline(dir, config, sinks, disk);
  const { messages: notes, report } = recordingReporter();
  const reader = () => openRetained(join(dir, 'spool'), configIn(dir, config).queues, { report });
  const folder = join(dir, 'spool/segments');
  return {
    ...opened,
    dir,
    notes,
    reader,
    numbers: async (query?: FrameQuery) => numbersIn(await linesFrom(await reader(), query)),
    status: (queue = 'q') => opened.pipeline.status().retained[queue],
    segments: () => readdirSync(folder).map((name) => join(folder, name)),
    bytes: () => opened.pipeline.status().spool.bytes,
    /** Sends the numbers in frames of 20, as a source that heeds the spool's limits. */
    async feed(from: number, to: number, keyOf = (_: number) => 'app.info.common') {
      for (let n = from; n < to; n += 20) {
        await opened.source.ready();
        await Promise.all(range(n, n + 20).map((each) => opened.send([each], keyOf(each), PAD)));
      }
    },
  };
}

const numbersIn = (lines: string[]) => lines.map((line) => JSON.parse(line).n);
const bytesOf = (numbers: number[]) => ndjson(numbers.map((n) => ({ n, ...PAD }))).length;

/** Moves a clock by `ms` more. Timers stay real. */
function shift(clock: { now(): number }, ms: number) {
  const before = vi.mocked(clock.now).getMockImplementation?.() ?? clock.now.bind(clock);
  const spy = vi.spyOn(clock, 'now').mockImplementation(() => before() + ms);
  onTestFinished(() => spy.mockRestore());
}

function passTime(ms: number) {
  for (const clock of [Date, performance]) shift(clock, ms);
}

it("tells a user who may not read the spool to be the spool's owner", async () => {
  const stat = () => Promise.reject(Object.assign(new Error('permission denied'), { code: 'EACCES' }));
  const options = { report: recordingReporter().report, disk: { ...realDisk, stat } };
  await expect(openRetained(scratch(), {}, options)).rejects.toThrow('run the command as its owner');
});

describe('a queue that retains', () => {
  it('keeps one copy after delivery and through a restart, and has no backlog', async () => {
    const config = { queues: { q: all({ for: '1d' }, { sinks: { out: SINK } }), r: all({ size: '1MiB' }) } };
    const out = testSink();
    const first = await open(config, { 'q/out': out });
    await first.feed(0, 200);
    expect(await first.pipeline.drain({})).toBe(true);
    expect(await first.numbers()).toEqual(range(0, 200));
    await first.close();

    const second = await open(config, { 'q/out': out }, first.dir);
    await second.feed(200, 300);
    await second.pipeline.drain({});
    expect(await second.numbers({ queues: ['r'] })).toEqual(range(0, 300));
    expect(out.numbers()).toEqual(range(0, 300));
    expect(second.bytes()).toBeLessThan(1.5 * bytesOf(range(0, 300)));
    expect(second.status()).toMatchObject({ records: 300, bytes: bytesOf(range(0, 300)), for: 24 * HOUR });
    expect(second.pipeline.status()).toMatchObject({ problems: [] });
    expect(Object.keys(second.pipeline.status().sinks)).toEqual(['q/out']);
    expect([...first.messages, ...second.messages, ...second.notes]).toEqual([]);
    await expect(second.pipeline.backlogs.move('retained:q', 'q/out')).rejects.toThrow('are no backlog');
  });

  it('retains what passes where and sample, whatever its sinks drop', async () => {
    const limits = { ttl: '1ms', maxSize: '1KiB', overflow: 'drop-newest', sinks: { out: SINK } };
    const choice = { where: { n: { gte: 100 } }, sample: { rate: 0.5, by: 'n' } };
    const witness = testSink();
    const { feed, numbers, pipeline } = await open(
      {
        queues: {
          q: all({ for: '1d' }, { ...limits, ...choice }),
          w: { bindings: ['#'], ...choice, sinks: { out: SINK } },
        },
      },
      { 'q/out': testSink(() => DOWN), 'w/out': witness },
    );
    await feed(0, 200);
    await until(() => pipeline.status().sinks['w/out'].backlog === 0);
    expect(witness.numbers().length).toBeGreaterThan(20);
    expect(await numbers()).toEqual(witness.numbers());
  });

  it('keeps its size to the record, and the disk follows', async () => {
    const { send, status, numbers, bytes, close, segments } = await open({
      queues: { q: all({ size: 5000 }) },
    });
    await send(range(1000, 4000), 'a.b.c', PAD);
    const kept = range(4000 - Math.floor(5000 / bytesOf([1000])), 4000);
    expect(await numbers()).toEqual(kept);
    await until(() => bytes() < 6000);
    expect(status()).toMatchObject({ records: kept.length, letGo: { size: 3000 - kept.length } });
    await close();
    expect(await numbers()).toEqual(kept);
    expect(segments().length).toBe(1);
  });

  it('goes by the time of acceptance, while idle and while stopped', async () => {
    const { send, status, numbers, close, reader } = await open({ queues: { q: all({ for: '3h' }) } });
    await send([0, 1], 'a.b.c', { time: '2001-01-01T00:00:00Z' });
    passTime(2 * HOUR);
    await send([2, 3], 'a.b.c', { time: '2002-01-01T00:00:00Z' });
    expect(await numbers()).toEqual([0, 1, 2, 3]);
    expect(status().oldest).toBe(Date.UTC(2001, 0));
    passTime(2 * HOUR);
    await until(() => status().records === 2);
    expect(status()).toMatchObject({
      oldest: Date.UTC(2002, 0),
      newest: Date.UTC(2002, 0),
      letGo: { age: 2 },
    });
    await close();
    expect(await numbers()).toEqual([2, 3]);
    passTime(2 * HOUR);
    expect(await numbers()).toEqual([]);
    expect((await reader()).extents.get('q')).toMatchObject({ records: 0, oldest: null, letGo: { age: 4 } });
  });

  it('loses nothing to a clock that is wrong for a moment, and lets go of what was accepted then', async () => {
    const { send, status, numbers, pipeline } = await open({ queues: { q: all({ for: '3h' }) } });
    const trim = () => pipeline.spool.retention?.trim(true).then(() => pipeline.spool.save());
    await send([0]);
    for (const ms of [10_000 * HOUR, -10_000 * HOUR]) {
      await trim();
      shift(Date, ms);
      if (ms > 0) await send([1]);
      await trim();
      shift(Date, -ms);
    }
    await send([2]);
    await trim();
    expect([await numbers(), status().records]).toEqual([[0, 1, 2], 3]);
    passTime(4 * HOUR);
    await trim();
    passTime(2 * HOUR);
    await send([3]);
    passTime(2 * HOUR);
    await trim();
    expect([await numbers(), status().letGo.age]).toEqual([[3], 3]);
  });

  it('believes a jump of the clock that lasts', async () => {
    const { send, status } = await open({ queues: { q: all({ for: '3h' }) } });
    await send([0]);
    shift(Date, 4 * HOUR);
    passTime(HOUR / 4);
    await until(() => status().records === 0);
  });

  it('pins little beside its own records, and rewrites them seldom', async () => {
    let rewritten = 0;
    const disk: Disk = {
      ...realDisk,
      rename(from, to) {
        rewritten += statSync(from).size;
        return realDisk.rename(from, to);
      },
    };
    const queues = {
      q: { bindings: ['rare.#'], retain: { for: '1d' } },
      rest: { bindings: ['#'], sinks: { out: SINK } },
    };
    const { feed, numbers, status, messages } = await open(
      { spool: { maxSize: '128KiB' }, queues },
      { 'rest/out': testSink() },
      scratch(),
      disk,
    );
    await feed(0, 4000, (n) => (n % 100 === 0 ? 'rare.a.b' : 'other.a.b'));
    expect(await numbers()).toEqual(range(0, 40).map((n) => 100 * n));
    expect(status().letGo.room).toBe(0);
    expect(rewritten).toBeGreaterThan(0);
    expect(rewritten).toBeLessThan(200_000);
    expect(messages).toEqual([]);
  });

  it('costs no look at its old segments in a write, a move of a cursor or a round', async () => {
    const limits = { dir: scratch(), maxSize: 2_000_000, minFree: 0 };
    let spool = await Spool.open(limits, realDisk, recordingReporter().report);
    onTestFinished(() => spool.close());
    const append = (record: Buffer, route: string[]) =>
      spool.append('input', (frame) => frame.add(record, 0, record.length, frame.label('a', route)));
    for (const _ of range(0, 30)) await append(Buffer.alloc(300_000, '\n'), ['retained:q']);
    // A start writes the whole state, so the saves that follow are deltas.
    await spool.close();
    spool = await Spool.open({ ...limits, maxSize: 1e9 }, realDisk, recordingReporter().report);
    await spool.retain({ q: { retain: { for: HOUR, size: 1e8 } } });
    const round = () => until(() => spool.ledger.unexamined.size <= 1 && !spool.ledger.changed);
    await round();

    const looked = new Set<number>();
    for (const segment of spool.ledger.segments) {
      const { owed, first } = segment;
      Object.defineProperty(segment, 'owed', { get: () => looked.add(first) && owed });
    }
    await append(Buffer.from('{}\n'), ['retained:q', 'q/out']);
    spool.setCursor('q/out', { ...spool.ledger.cursor('q/out'), next: spool.ledger.next });
    expect(spool.wantsInput).toBe(true);
    await round();
    expect(spool.ledger.segments.length).toBeGreaterThanOrEqual(30);
    expect(looked.size).toBeLessThanOrEqual(2);
  });

  it('joins the segments that short runs leave', async () => {
    const dir = scratch();
    for (const n of range(0, 10)) {
      const { send, close, segments, numbers } = await open({ queues: { q: all({ for: '1d' }) } }, {}, dir);
      await send([n]);
      await close();
      expect(segments().length).toBeLessThan(8);
      expect(await numbers()).toEqual(range(0, n + 1));
    }
  });
});

describe('retained records give way', () => {
  const q = all({ for: '1d' });
  const isNewest = (numbers: number[], end: number) => {
    expect(numbers.length).toBeGreaterThan(100);
    expect(numbers).toEqual(range(end - numbers.length, end));
  };

  it('to spool.maxSize, which is said once and is no problem', async () => {
    const { feed, numbers, messages, pipeline, close, status } = await open({
      spool: { maxSize: '128KiB' },
      queues: { q },
    });
    for (let n = 0; n < 2000; n += 100) {
      await feed(n, n + 100);
      expect(pipeline.status().problems).toEqual([]);
    }
    await close();
    isNewest(await numbers(), 2000);
    expect(status().records + status().letGo.room).toBe(2000);
    expect(messages).toEqual([expect.stringContaining('queue q retains less than it asks for')]);
  });

  it("also where they share segments with a stuck sink's backlog", async () => {
    const out = testSink(() => DOWN);
    const { feed, numbers, pipeline, close } = await open(
      { spool: { maxSize: '128KiB' }, queues: { q, stuck: { bindings: ['rare.#'], sinks: { out: SINK } } } },
      { 'stuck/out': out },
    );
    await feed(0, 2000, (n) => (n % 50 === 0 ? 'rare.a.b' : 'other.a.b'));
    out.answer = () => undefined;
    await pipeline.drain({});
    await close();
    expect(out.numbers()).toEqual(range(0, 40).map((n) => 50 * n));
    isNewest(await numbers(), 2000);
  });

  it('but not when that would free nothing', async () => {
    const { feed, status, pipeline, close } = await open(
      { spool: { maxSize: '128KiB' }, queues: { q: { ...q, sinks: { out: SINK } } } },
      { 'q/out': testSink(() => DOWN) },
    );
    await feed(0, 420);
    await until(() => pipeline.status().problems.some(({ kind }) => kind === 'spoolFilling'));
    await close();
    expect(status().records).toBe(420);
  });

  const usedIn = (dir: string) =>
    readdirSync(join(dir, 'spool/segments')).reduce(
      (sum, name) =>
        sum + (statSync(join(dir, 'spool/segments', name), { throwIfNoEntry: false })?.size ?? 0),
      0,
    );

  it('to minFree, also when something else fills the disk while all is idle', async () => {
    const dir = scratch();
    let capacity = 1_000_000;
    const disk: Disk = { ...realDisk, freeBytes: async () => capacity - usedIn(dir) };
    const spool = { maxSize: '512KiB', minFree: 100_000 };
    const { feed, numbers, status, close } = await open({ spool, queues: { q } }, {}, dir, disk);
    await feed(0, 1200);
    expect(status().records).toBe(1200);
    capacity = 330_000;
    await until(() => capacity - usedIn(dir) > 150_000);
    await feed(1200, 2000);
    await close();
    isNewest(await numbers(), 2000);
  });

  it("and leave room to compact a stuck sink's segments, also with a minFree of 0", async () => {
    const dir = scratch();
    const freeBytes = () => 150_000 - usedIn(dir);
    const disk: Disk = {
      ...realDisk,
      freeBytes: async () => freeBytes(),
      async open(path, ...rest) {
        const file = await realDisk.open(path, ...rest);
        const write: typeof file.write = async (bytes, ...args) => {
          if (path.includes('segments') && bytes.length > freeBytes())
            throw Object.assign(new Error('full'), { code: 'ENOSPC' });
          return file.write(bytes, ...args);
        };
        return { ...file, write };
      },
    };
    const queues = { q, stuck: { bindings: ['stuck.#'], sinks: { out: SINK } } };
    const config = { spool: { maxSize: '512KiB', minFree: 0 }, queues };
    const { feed, sink } = await open(config, { 'stuck/out': testSink(() => DOWN) }, dir, disk);
    await feed(0, 2000, (n) => (n % 10 === 0 ? 'stuck.a.b' : 'a.b.c'));
    expect(sink('stuck/out').backlog).toBe(200);
  });

  it.each([
    ['EDQUOT', true],
    ['EIO', false],
  ])('to a write that fails with %s: %s', async (code, givesWay) => {
    const dir = scratch();
    let failures = 0;
    const disk: Disk = {
      ...realDisk,
      async open(path, ...rest) {
        const file = await realDisk.open(path, ...rest);
        const write: typeof file.write = async (...args) => {
          if (path.endsWith('.seg') && usedIn(dir) > 200_000 && (givesWay || failures++ < 4))
            throw Object.assign(new Error(code), { code });
          return file.write(...args);
        };
        return { ...file, write };
      },
    };
    const { feed, numbers, status, close } = await open(
      { spool: { maxSize: '512KiB' }, queues: { q } },
      {},
      dir,
      disk,
    );
    await feed(0, 1200);
    await close();
    isNewest(await numbers(), 1200);
    expect(status().letGo.room > 0).toBe(givesWay);
  });
});

describe('an operator', () => {
  it('purges retained records from the disk, also from a segment that a sink still needs', async () => {
    const out = testSink(() => DOWN);
    const { send, pipeline, segments, numbers } = await open(
      { queues: { q: all({ for: '1d' }), stuck: { bindings: ['stuck.#'], sinks: { out: SINK } } } },
      { 'stuck/out': out },
    );
    await Promise.all([send(range(0, 50), 'stuck.a.b', PAD), send([50], 'a.b.c', { password: 'hunter2' })]);
    const stored = () =>
      segments()
        .map((path) => readFileSync(path, 'latin1'))
        .join();
    expect(stored()).toContain('hunter2');
    await expect(pipeline.backlogs.purge('q')).rejects.toThrow('"topiclog backlog purge retained:q"');
    expect(await pipeline.backlogs.purge('retained:q')).toBe(51);
    expect(stored()).not.toContain('hunter2');
    await send([51]);
    expect(await numbers()).toEqual([51]);
    out.answer = () => undefined;
    await pipeline.drain({});
    expect(out.numbers()).toEqual(range(0, 50));
  });

  it.each([
    [{ for: '1d' }, '1d', 24],
    [{ size: '1MiB' }, '1w', 7 * 24],
  ])('can undo the rename of a queue with %j within %s', async (retain, text, hours) => {
    const [named, renamed] = ['q', 'qq'].map((name) => ({ queues: { [name]: all(retain) } }));
    const { send, dir, numbers, close } = await open(named);
    await send([0, 1]);
    await close();
    const slip = await open(renamed, {}, dir);
    expect(slip.messages).toEqual([
      expect.stringContaining(`(2 records) is not searched, but stays for up to ${text}`),
    ]);
    passTime((hours - 1) * HOUR);
    await slip.close();
    expect(slip.status()).toMatchObject({ records: 2, removed: true });

    const mended = await open(named, {}, dir);
    expect(await numbers()).toEqual([0, 1]);
    await mended.pipeline.reload(configIn(dir, renamed), {});
    passTime(hours * HOUR);
    await until(() => mended.status() === undefined && mended.segments().length === 0);
  });
});

describe('the reader', () => {
  const small = { spool: { maxSize: '512KiB' }, queues: { q: all({ for: '1d' }) } };

  it('makes no folder', async () => {
    const dir = scratch();
    const reader = await openRetained(
      join(dir, 'spool'),
      { q: { retain: { size: 1 } } },
      recordingReporter(),
    );
    expect(await linesFrom(reader)).toEqual([]);
    expect(readdirSync(dir)).toEqual([]);
  });

  it('reads backwards, between numbers, and only the frames that are wanted', async () => {
    const { feed, numbers, reader } = await open(small);
    await feed(0, 600);
    expect(await numbers({ reverse: true })).toEqual(range(0, 600).reverse());
    const { next } = await reader();
    expect(await numbers({ from: next - 310, before: next - 5 })).toEqual(range(290, 595));
    expect(await numbers({ wants: (body) => body.includes('"n":123,') })).toEqual(range(120, 140));
    const progress: number[][] = [];
    await numbers({ onProgress: (...each) => progress.push(each) });
    expect(progress.length).toBeGreaterThan(1);
    expect(progress.at(-1)?.[0]).toBe(progress[0][1]);
  });

  it.each([
    ['no steps', []],
    ['a step that drops', [{ drop: { n: 0 } }]],
    ['a step that gives the time', [{ rename: { at: 'time' } }]],
  ])('skips by own times in any order, form and field, after %s', async (name, steps) => {
    const { send, numbers, close } = await open({ ...small, steps });
    const time = (year: number) => Date.UTC(year, 0);
    const field = name.includes('gives') ? 'at' : 'time';
    await Promise.all([
      send([0], 'a.b.c', { time: time(2009) }),
      send([1], 'a.b.c', { [field]: time(2010) }),
    ]);
    await send([2], 'a.b.c', { '@timestamp': '2005-01-01T00:00:00Z' });
    await send([3], 'a.b.c', { ts: time(2200) / 1000 });
    await send([4], 'a.b.c', { time: 'no time' });
    await Promise.all([send([5], 'a.b.c', { time: time(2003) }), send([6])]);
    await close();
    expect(await numbers({ since: time(2010), until: time(2010) })).toEqual([
      ...(name.includes('drops') ? [] : [0]),
      1,
      5,
      6,
    ]);
    expect(await numbers({ until: time(2005) })).toEqual([2, 5, 6]);
    expect(await numbers({ since: Date.now() - HOUR })).toEqual([3, 4, 5, 6]);
    expect(await numbers({ since: Date.now() + HOUR })).toEqual([3]);
  });

  it('opens no segment that is out of range', async () => {
    const { send, dir } = await open(small);
    for (const n of range(0, 6)) await send(range(0, 300), 'a.b.c', { ...PAD, time: Date.UTC(2010 + n, 0) });
    const opened: string[] = [];
    const disk: Disk = {
      ...realDisk,
      open(path, ...rest) {
        opened.push(path);
        return realDisk.open(path, ...rest);
      },
    };
    const reader = await openRetained(join(dir, 'spool'), configIn(dir, small).queues, {
      ...recordingReporter(),
      disk,
    });
    opened.length = 0;
    expect((await linesFrom(reader, { since: Date.UTC(2012, 0), until: Date.UTC(2012, 1) })).length).toBe(
      300,
    );
    expect(opened.length).toBe(1);
  });

  it.each([false, true])(
    'gives each record once when segments are compacted under it; reverse: %s',
    async (reverse) => {
      const queues = { q: { bindings: ['even.#'], retain: { for: '1d' } }, other: all({ for: '1d' }) };
      const { feed, reader, pipeline, segments, notes } = await open({ ...small, queues });
      await feed(0, 1200, (n) => (n % 2 === 0 ? 'even.a.b' : 'odd.a.b'));
      const before = segments();
      const found: number[] = [];
      for await (const { frame, indexes } of (await reader()).frames({ queues: ['q'], reverse })) {
        if (found.length === 0) await pipeline.backlogs.purge('retained:other');
        for (const index of reverse ? indexes.toReversed() : indexes)
          found.push(JSON.parse(frame.body.toString('utf8', frame.offset(index), frame.offset(index + 1))).n);
      }
      expect(segments().filter((path) => before.includes(path))).toEqual([]);
      expect(reverse ? found.reverse() : found).toEqual(range(0, 600).map((n) => 2 * n));
      expect(notes).toEqual([]);
    },
  );

  it('says what was let go before its turn', async () => {
    const { feed, reader, pipeline, notes } = await open(small);
    await feed(0, 600);
    const early = await reader();
    await pipeline.backlogs.purge('retained:q');
    expect(await linesFrom(early)).toEqual([]);
    expect(notes).toEqual(['topiclog: about 600 retained records were let go before they could be read']);
  });

  it('gives the whole records of a segment that was cut short', async () => {
    const { feed, close, segments, numbers, notes } = await open(small);
    await feed(0, 100);
    await close();
    truncateSync(segments()[0], readFileSync(segments()[0]).indexOf('"n":70,'));
    expect(await numbers()).toEqual(range(0, 70));
    expect(notes).toEqual([expect.stringContaining('are damaged')]);
  });

  it('reports damage and a missing segment, reads the rest, and changes nothing', async () => {
    const { feed, close, segments, numbers, notes, dir } = await open(small);
    await feed(0, 900);
    await close();
    const [first, second] = segments();
    const bytes = readFileSync(first);
    bytes[60] ^= 1;
    bytes[bytes.indexOf('"n":45,')] ^= 1;
    writeFileSync(first, bytes);
    const lost = Array.from(readFileSync(second, 'latin1').matchAll(/\{"n":(\d+),/g), ([, n]) => Number(n));
    rmSync(second);
    const files = readdirSync(dir, { recursive: true });
    const expected = [...range(20, 40), ...range(60, 900)].filter((n) => !lost.includes(n));
    expect(await numbers()).toEqual(expected);
    expect(notes.map((note) => note.match(/is missing|are damaged/)?.[0])).toEqual([
      'is missing',
      'are damaged',
      'are damaged',
    ]);
    expect(readdirSync(dir, { recursive: true })).toEqual(files);
  });
});

import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { keyingOptions } from '../../src/record/options.js';
import { FORMAT_VERSION } from '../../src/spool/frame.js';
import { type Disk, realDisk } from '../../src/support/disk.js';
import { scratch, until } from '../support/index.js';
import { DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

const CONFIG = { queues: { q: { bindings: ['#'], sinks: { a: SINK } } } };
const PAD = { pad: 'x'.repeat(80) };

const segmentsIn = (dir: string) =>
  readdirSync(join(dir, 'spool/segments')).map((name) => join(dir, 'spool/segments', name));

/** A stopped spool that holds 0 to 29 in three frames. */
async function stoppedSpool() {
  const dir = scratch();
  const { send, close } = await openPipeline(dir, CONFIG, { 'q/a': testSink(() => DOWN) });
  for (const from of [0, 10, 20]) await send(range(from, from + 10));
  await close();
  return dir;
}

/** Starts on a spool, sends 100, and delivers all. */
async function restart(dir: string) {
  const sink = testSink();
  const run = await openPipeline(dir, CONFIG, { 'q/a': sink });
  await run.send([100]);
  await run.pipeline.drain({});
  const status = run.pipeline.status();
  await run.close();
  return {
    numbers: sink.numbers(),
    status,
    messages: run.messages.join('\n'),
    checkpoint: run.source.checkpoints.get('last'),
  };
}

function edit(path: string, change: (bytes: Buffer) => void) {
  const bytes = readFileSync(path);
  change(bytes);
  writeFileSync(path, bytes);
}

/** Changes the head of the frame at `start`, and makes its checksum right again. */
function forge(bytes: Buffer, start: number, change: (head: Buffer) => void) {
  const head = bytes.subarray(start, start + bytes.readUInt32LE(start + 8));
  change(head);
  head.writeUInt32LE(crc32(head.subarray(8)), 4);
}

describe('a restart', () => {
  test('delivers the backlog once, hands back the checkpoint, and leaves no segment', async () => {
    const dir = await stoppedSpool();
    expect(await restart(dir)).toMatchObject({
      numbers: [...range(0, 30), 100],
      checkpoint: 29,
      messages: '',
    });
    expect(await restart(dir)).toMatchObject({ numbers: [100], checkpoint: 100 });
    expect(segmentsIn(dir)).toEqual([]);
  });

  test('keeps every whole record of a segment that was cut short', async () => {
    const original = await stoppedSpool();
    for (const cut of range(1, '{"n":29}\n'.length + 1)) {
      const dir = scratch();
      cpSync(original, dir, { recursive: true });
      const [segment] = segmentsIn(dir);
      truncateSync(segment, statSync(segment).size - cut);
      const { numbers, status } = await restart(dir);
      expect(numbers).toEqual([...range(0, 29), 100]);
      expect(status.sinks['q/a']).toMatchObject({ backlog: 0, droppedBy: { damaged: 1 } });
    }
  });

  test('cuts a torn write, which was never acknowledged and is no damage', async () => {
    const dir = await stoppedSpool();
    const [segment] = segmentsIn(dir);
    appendFileSync(segment, readFileSync(segment).subarray(0, 70));
    expect(await restart(dir)).toMatchObject({
      numbers: [...range(0, 30), 100],
      status: { spool: { damaged: 0 } },
    });
  });

  test.each([
    ['a flipped byte', (bytes: Buffer) => bytes.write('X', bytes.indexOf('{"n":15}'))],
    ['a wrong length', (bytes: Buffer) => bytes.writeUInt32LE(0xffffff00, bytes.indexOf('\x1eTLF', 1) + 20)],
    [
      'a good checksum over nonsense',
      (bytes: Buffer) =>
        forge(bytes, bytes.indexOf('\x1eTLF', 1), (head) => head.write('!!', head.length - 2)),
    ],
  ])('sets aside a frame with %s, and delivers both sides', async (_, damage) => {
    const dir = await stoppedSpool();
    edit(segmentsIn(dir)[0], damage);
    const { numbers, status, messages } = await restart(dir);
    expect(numbers).toEqual([...range(0, 10), ...range(20, 30), 100]);
    expect(status).toMatchObject({ spool: { damaged: 1 }, sinks: { 'q/a': { droppedBy: { damaged: 10 } } } });
    const [copy] = readdirSync(join(dir, 'spool/damaged'));
    expect(readFileSync(join(dir, 'spool/damaged', copy), 'utf8')).toContain('{"n":19}');
    expect(messages).toContain(copy);
  });

  test('ignores a frame whose write had failed, when power loss brings it back', async () => {
    const [dir, twin] = [await stoppedSpool(), scratch()];
    cpSync(dir, twin, { recursive: true });
    const writer = await openPipeline(twin, CONFIG, {
      'q/a': testSink(() => ({ kind: 'rejected', reason: 'no' })),
    });
    await writer.pipeline.drain({});
    await writer.close();
    // In `dir` that run leaves no frame, and the next delivers the records.
    await (await openPipeline(dir, CONFIG, { 'q/a': testSink(() => DOWN) })).close();
    const next = await openPipeline(dir, CONFIG, { 'q/a': testSink() });
    await next.pipeline.drain({});
    await next.close();
    cpSync(join(twin, 'spool/segments'), join(dir, 'spool/segments'), { recursive: true });
    expect((await restart(dir)).status.sinks['q/a']).toMatchObject({ delivered: 31, dead: 0 });
  });

  test('goes on past a missing segment, and says so', async () => {
    const dir = await stoppedSpool();
    rmSync(segmentsIn(dir)[0]);
    expect(await restart(dir)).toMatchObject({
      numbers: [100],
      messages: expect.stringContaining('is missing, with records for q/a'),
    });
  });

  test.each([
    ['zeros', (bytes: Buffer) => Buffer.alloc(bytes.length)],
    ['nothing', () => Buffer.alloc(0)],
    ['its start', (bytes: Buffer) => bytes.subarray(0, 150)],
  ])('loses nothing when the state holds %s', async (_, ruin) => {
    for (const names of [['state.a'], ['state.b'], ['state.a', 'state.b']]) {
      const dir = await stoppedSpool();
      for (const name of names)
        writeFileSync(join(dir, 'spool', name), ruin(readFileSync(join(dir, 'spool', name))));
      expect(await restart(dir)).toMatchObject({
        numbers: [...range(0, 30), 100],
        checkpoint: 29,
        messages: expect.stringContaining(names[0]),
      });
    }
  });

  test('warns of repeats only when both state files are lost', async () => {
    const dir = await stoppedSpool();
    truncateSync(join(dir, 'spool/state.b'), 100);
    expect((await restart(dir)).messages).toMatch(/state\.b was not written.*the other state file is used$/);
    for (const name of ['state.a', 'state.b']) truncateSync(join(dir, 'spool', name), 100);
    expect((await restart(dir)).messages).toContain('some records may be repeated');
  });

  test('refuses a newer format, and changes nothing', async () => {
    const dir = await stoppedSpool();
    edit(join(dir, 'spool/state.a'), (bytes) =>
      forge(bytes, 0, (head) => head.writeUInt32LE(FORMAT_VERSION + 1, 12)),
    );
    const contents = () =>
      [...segmentsIn(dir), join(dir, 'spool/state.a'), join(dir, 'spool/state.b')].map((path) =>
        readFileSync(path, 'hex'),
      );
    const before = contents();
    await expect(restart(dir)).rejects.toThrow(`format ${FORMAT_VERSION + 1}, from a newer topiclog`);
    expect(contents()).toEqual(before);
  });
});

describe('room', () => {
  const SMALL = { maxSize: '256KiB' };

  test('a full spool holds input back, names the sink at fault, and recovers unaided', async () => {
    const sink = testSink(() => DOWN);
    const { send, source, pipeline, messages } = await openPipeline(
      scratch(),
      { ...CONFIG, spool: SMALL },
      { 'q/a': sink },
    );
    const sending = (async () => {
      for (let n = 0; n < 10_000; n += 100)
        await source.ready().then(() => send(range(n, n + 100), 'k', PAD));
    })();
    await until(() => messages.some((message) => /input is paused.*waiting for q\/a/.test(message)));
    expect(pipeline.status().spool.bytes).toBeLessThan(280 * 1024);
    sink.answer = () => undefined;
    await sending;
    await pipeline.drain({});
    expect(sink.numbers()).toEqual(range(0, 10_000));
    await until(() => pipeline.status().spool.bytes === 0);
  });

  test('a dead sink on a rare key pins only its own records', async () => {
    const dir = scratch();
    const config = {
      spool: SMALL,
      queues: { ...CONFIG.queues, rare: { bindings: ['rare'], sinks: { a: SINK } } },
    };
    const sinks = { 'q/a': testSink(), 'rare/a': testSink(() => DOWN) };
    const first = await openPipeline(dir, config, sinks);
    for (let n = 0; n < 20_000; n += 100) {
      await first.source.ready();
      await Promise.all([first.send([n], 'rare'), first.send(range(n + 1, n + 100), 'k', PAD)]);
    }
    await until(() => sinks['q/a'].records.length === 20_000);
    await first.close();
    expect(segmentsIn(dir).length).toBeLessThan(20);

    sinks['rare/a'].answer = () => undefined;
    await (await openPipeline(dir, config, sinks)).pipeline.drain({});
    expect(sinks['rare/a'].numbers()).toEqual(range(0, 200).map((n) => n * 100));
    expect(sinks['q/a'].numbers()).toEqual(range(0, 20_000));
  });

  test('a disk below minFree still passes records to a healthy sink', async () => {
    const sink = testSink();
    const disk: Disk = { ...realDisk, freeBytes: async () => 1e6 };
    const { send, source, pipeline } = await openPipeline(
      scratch(),
      { ...CONFIG, spool: SMALL },
      { 'q/a': sink },
      disk,
    );
    for (let n = 0; n < 5000; n += 100) await source.ready().then(() => send(range(n, n + 100), 'k', PAD));
    await pipeline.drain({});
    expect(sink.numbers()).toEqual(range(0, 5000));
  });

  test('input has not ended until it is synced, and a stop says when it never was', async () => {
    let failing = false;
    const disk: Disk = {
      ...realDisk,
      open: (path, ...rest) =>
        failing && path.endsWith('.seg') ? Promise.reject(new Error('ENOSPC')) : realDisk.open(path, ...rest),
    };
    const { pipeline } = await openPipeline(scratch(), CONFIG, { 'q/a': testSink() }, disk);
    await pipeline.sources.attach('finite', keyingOptions.parse({}), async (context) => {
      failing = true;
      void context.accept({ bytes: Buffer.from('{}\n') });
      return { ended: Promise.resolve(true), stop: async () => {} };
    });
    await until(() => pipeline.status().spool.full);
    expect(pipeline.sources.ending).toBeUndefined();
    expect(await pipeline.stopInput()).toBe(false);
  });

  test.each(['write', 'sync'] as const)(
    'nothing is acknowledged while %s fails, and nothing is lost',
    async (operation) => {
      let failing = false;
      const disk: Disk = {
        ...realDisk,
        async open(path, flags, mode) {
          const file = await realDisk.open(path, flags, mode);
          const fail = async (bytes?: Uint8Array, position?: number) => {
            if (bytes) await file.write(bytes.subarray(0, 20), position ?? null);
            throw new Error('ENOSPC: no space left on device');
          };
          return new Proxy(file, {
            get: (_, name: keyof typeof file) =>
              failing && name === operation && path.endsWith('.seg') ? fail : file[name],
          });
        },
      };
      const dir = scratch();
      const { send, pipeline, close } = await openPipeline(
        dir,
        CONFIG,
        { 'q/a': testSink(() => DOWN) },
        disk,
      );
      await send([0]);
      failing = true;
      let acknowledged = false;
      const sent = send([1, 2]).then(() => (acknowledged = true));
      await until(() => pipeline.status().spool.full);
      expect(acknowledged).toBe(false);
      failing = false;
      await sent;
      await close();
      expect((await restart(dir)).numbers).toEqual([0, 1, 2, 100]);
    },
  );
});

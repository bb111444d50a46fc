// Cases in which names and clocks alone would mislead.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { scratch, until } from '../../support/index.js';
import { dropRoot, Harness, numbered, range } from './harness.js';

function logFolder(paths = ['app.log'], files: Record<string, string> = { 'app.log': numbered(0, 100) }) {
  const dir = scratch(files);
  const at = (name: string) => join(dir, name);
  const append = (from: number, to: number, name = 'app.log') =>
    fs.appendFileSync(at(name), numbered(from, to));
  const rotate = (nameOf = (n: number) => `app.log.${n}`) => {
    for (const n of [4, 3, 2, 1])
      if (fs.existsSync(at(nameOf(n)))) fs.renameSync(at(nameOf(n)), at(nameOf(n + 1)));
    fs.renameSync(at('app.log'), at(nameOf(1)));
    fs.writeFileSync(at('app.log'), '');
  };
  return { dir, at, append, rotate, source: new Harness(dir, { paths }) };
}

const tailable = (n: number) => `app${n}.log`;

describe('predecessors', () => {
  test.each(['app.log', '*.log'])('are found under the names of tailable, with paths %s', async (glob) => {
    const { append, rotate, source } = logFolder([glob]);
    await source.once();
    for (const n of [100, 200, 300]) {
      append(n, n + 100);
      rotate(tailable);
    }
    append(400, 500);
    await source.start();
    expect(await source.received(500)).toEqual(range(0, 500));
    expect(source.messages).toEqual([]);
  });

  test('are read oldest first while winston has compressed the log and not yet renamed it', async () => {
    const { at, source } = logFolder(['*.log*'], {});
    for (const [i, name] of ['app2.log.gz', 'app1.log.gz', 'app.log.gz'].entries()) {
      fs.writeFileSync(at(name), gzipSync(numbered(100 * i, 100 * i + 100)));
      fs.utimesSync(at(name), 1e9 + i, 1e9 + i);
    }
    await source.once();
    expect(source.numbers).toEqual(range(0, 300));
  });

  test.each([1, 3])('are found in %i copies such as app.1.log, of a log that was empty', async (copies) => {
    const { at, append, source } = logFolder(['app.log'], { 'app.log': '' });
    await source.once();
    for (let n = 0; n < copies; n++) {
      append(100 * n, 100 * n + 100);
      for (let age = n; age > 0; age--) fs.renameSync(at(`app.${age}.log`), at(`app.${age + 1}.log`));
      fs.copyFileSync(at('app.log'), at('app.1.log'));
      fs.truncateSync(at('app.log'));
      // File times are coarse, and real rotations never share one.
      await until(() => Date.now() > fs.statSync(at('app.log')).ctimeMs + 20);
    }
    if (copies > 1) append(300, 400);
    await source.once();
    expect(source.numbers).toEqual(range(0, copies > 1 ? 400 : 100));
    expect(source.messages).toEqual([]);
  });

  test('are found for a pod that started and was rotated during a stop', async () => {
    const { at, append, source } = logFolder(['containers/*.log'], { 'containers/.keep': '' });
    await source.once();
    fs.mkdirSync(at('pod'));
    fs.writeFileSync(at('pod/0.log.20270102-100000.gz'), gzipSync(numbered(0, 200)));
    append(200, 400, 'pod/0.log.20270102-110000');
    append(400, 600, 'pod/0.log');
    fs.symlinkSync(at('pod/0.log'), at('containers/web.log'));
    await source.once();
    expect(source.numbers).toEqual(range(0, 600));
  });

  test('are found after a file whose time lay ahead', async () => {
    const { at, append, rotate, source } = logFolder();
    fs.utimesSync(at('app.log'), Date.now() / 1000, Date.now() / 1000 + 3600);
    await source.once();
    for (const n of [100, 200]) {
      rotate();
      append(n, n + 100);
    }
    await source.once();
    expect(source.numbers).toEqual(range(0, 300));
  });

  test.each(['app.log.1.gz', 'app-2027-01-02-1.log.gz', 'app1.log.gz', 'app-1.log.gz'])(
    'include %s after a log that was empty',
    async (name) => {
      const { at, append, source } = logFolder(['app.log'], { 'app.log': '' });
      await source.once();
      fs.renameSync(at('app.log'), at('old'));
      append(100, 200);
      fs.writeFileSync(at(name), gzipSync(numbered(0, 100)));
      fs.rmSync(at('old'));
      await source.once();
      expect(source.numbers).toEqual(range(0, 200));
      expect(source.gaps).toBe(0);
    },
  );

  test('are found behind a link that is new, but not those that were there before', async () => {
    const { at, append, source } = logFolder(['current.log'], { 'app.1.log': numbered(900, 910) });
    await source.once();
    for (const n of [0, 1, 2]) append(100 * n, 100 * n + 100, `app.${n + 9}.log`);
    fs.symlinkSync('app.11.log', at('current.log'));
    await source.once();
    expect(source.numbers).toEqual(range(0, 300));
  });

  test('stay owed while they cannot be read', async () => {
    dropRoot();
    const { at, append, rotate, source } = logFolder();
    await source.start();
    rotate();
    append(100, 200);
    fs.chmodSync(at('app.log'), 0);
    await until(() => source.messages.length > 0);
    rotate();
    append(200, 300);
    await source.received(200);
    fs.chmodSync(at('app.log.1'), 0o644);
    expect(await source.received(300)).toEqual([...range(0, 100), ...range(200, 300), ...range(100, 200)]);
    expect(source.gaps).toBe(0);
  });

  test.each([
    ['before the first start', true],
    ['during the stop', false],
  ])("do not include another program's log that appeared %s", async (_, isEarly) => {
    const { append, rotate, source } = logFolder();
    if (isEarly) append(900, 910, 'app2.log');
    await source.once();
    append(910, 920, 'app2.log');
    rotate(tailable);
    append(100, 200);
    await source.once();
    expect(source.numbers).toEqual(range(0, 200));
    expect(source.gaps).toBe(0);
  });
});

describe('a gap is counted', () => {
  test('once for a missing rotated file, and the count outlasts a restart', async () => {
    const { at, append, rotate, source } = logFolder();
    await source.once();
    for (const n of [100, 200, 300]) {
      rotate();
      append(n, n + 100);
    }
    fs.rmSync(at('app.log.2'));
    await source.once();
    await source.once();
    expect(source.numbers).toEqual([...range(0, 100), ...range(200, 400)]);
    expect(source.messages).toEqual([expect.stringContaining('one of its rotated files is gone')]);
    expect(source.gaps).toBe(1);
  });

  test.each([
    [1, 'was still written beside the next', true],
    [0, 'had handed over to the next', false],
  ])('%i times for a deleted numbered file that %s', async (gaps, _, isWritten) => {
    const { at, append, source } = logFolder(['*.log'], {
      'w1.log': numbered(0, 1),
      'w2.log': numbered(1, 2),
    });
    await source.once();
    const isPastHandover = () => {
      append(2, 3, 'w1.log');
      return fs.statSync(at('w1.log')).mtimeMs > fs.statSync(at('w2.log')).mtimeMs + 2100;
    };
    if (isWritten) await until(isPastHandover);
    await source.once();
    fs.rmSync(at('w1.log'));
    await source.once();
    expect(source.gaps).toBe(gaps);
  });

  test('for a file that is deleted before it could be read', async () => {
    dropRoot();
    const { at, append, source } = logFolder();
    fs.chmodSync(at('app.log'), 0);
    await source.once();
    fs.renameSync(at('app.log'), at('old'));
    append(100, 200);
    fs.rmSync(at('old'));
    await source.once();
    expect(source.messages.at(-1)).toContain('a file was deleted before it could be read');
    expect(source.gaps).toBe(1);
  });
});

describe('nothing is read twice', () => {
  test('after the folder was empty for a while', async () => {
    const { at, append, source } = logFolder(['logs/*.log'], { 'logs/app.log': numbered(0, 100) });
    await source.once();
    fs.renameSync(at('logs'), at('away'));
    fs.mkdirSync(at('logs'));
    await source.once();
    await source.start();
    fs.renameSync(at('away'), at('logs'));
    append(100, 200, 'logs/app.log');
    expect(await source.received(200)).toEqual(range(0, 200));
    expect(source.gaps).toBe(0);
  });

  test('after the project was moved to another file system', async () => {
    const { dir, source } = logFolder();
    await source.once();
    source.dir = scratch({ 'app.log': numbered(0, 200) });
    fs.rmSync(dir, { recursive: true });
    await source.once();
    expect(source.numbers).toEqual(range(0, 200));
    expect(source.messages).toEqual([]);
  });

  test('from a compressed file that was first seen empty', async () => {
    const { at, source } = logFolder(['*.log*']);
    await source.once();
    fs.writeFileSync(at('app.log.gz'), '');
    await source.once();
    fs.writeFileSync(at('app.log.gz'), gzipSync(numbered(0, 100)));
    fs.renameSync(at('app.log.gz'), at('app1.log.gz'));
    fs.rmSync(at('app.log'));
    await source.once();
    expect(source.numbers).toEqual(range(0, 100));
  });

  test('after the device has changed its number', async () => {
    const { append, rotate, source } = logFolder(['app.log*']);
    await source.once();
    rotate();
    await source.once();
    for (const [key, value] of source.checkpoints) {
      source.checkpoints.set(key, JSON.parse(JSON.stringify(value).replace(/"inode":"\d+:/, '"inode":"1:')));
    }
    append(100, 200);
    await source.once();
    expect(source.numbers).toEqual(range(0, 200));
    expect(source.messages).toEqual([]);
  });

  describe.each(['app.log', 'app.log*'])('when a mirror of %s', (glob) => {
    const put = (path: string, text: string) => {
      fs.writeFileSync(join(path, '../.partial'), text);
      fs.renameSync(join(path, '../.partial'), path);
    };

    test('replaces the log first, and adds its rotated file later', async () => {
      const { at, source } = logFolder([glob]);
      await source.start();
      await source.received(100);
      put(at('app.log'), numbered(150, 200));
      await source.received(150);
      put(at('app.log.1'), numbered(0, 150));
      expect(await source.received(200)).toEqual([...range(0, 100), ...range(150, 200), ...range(100, 150)]);
    });

    test('adds the rotated file first', async () => {
      const { at, source } = logFolder([glob]);
      await source.once();
      put(at('app.log.1'), numbered(0, 150));
      await source.once();
      put(at('app.log'), numbered(150, 200));
      await source.once();
      expect(source.numbers).toEqual(range(0, 200));
    });
  });

  test('from checkpoints in the form that version 0.1.0 stored', async () => {
    const { at, append, rotate, source } = logFolder();
    append(900, 910, 'app.log.1');
    fs.utimesSync(at('app.log.1'), 1e9, 1e9);
    const { dev, ino, mtimeMs } = fs.statSync(at('app.log'));
    const [log, inode, order] = [at('app.log'), `${dev}:${ino}`, Date.now() * 1000];
    const fingerprint = {
      length: 1790,
      head: '0www5bc0esy6x80ahp3ks1fqmnpp06spoxk1ti69ht1dezr52',
      tail: '70ZUkmbW7-DUdwU-',
    };
    const place = { log, home: log, path: log, inode, order, rotated: false, modifiedMs: mtimeMs };
    source.checkpoints.set('started', true);
    source.checkpoints.set(`${inode}@${order}`, { ...place, size: 1790, fingerprint, offset: 1790 });
    for (const n of [100, 200]) {
      append(n, n + 100);
      rotate();
    }
    append(300, 400);
    await source.once();
    rotate();
    await source.once();
    expect(source.numbers).toEqual(range(100, 400));
    expect(source.messages).toEqual([]);
  });
});

describe('NULs that become lines', () => {
  const lines = numbered(100, 110);
  const fill = (path: string) => {
    const descriptor = fs.openSync(path, 'r+');
    fs.writeSync(descriptor, lines, numbered(0, 100).length);
    fs.closeSync(descriptor);
  };

  test.each([
    ['', range(0, 120)],
    [numbered(110, 115), [...range(0, 100), ...range(110, 115), ...range(100, 110), ...range(115, 120)]],
  ])('are read by the next run (%#)', async (after, expected) => {
    const { at, append, source } = logFolder();
    fs.appendFileSync(at('app.log'), '\0'.repeat(lines.length) + after);
    await source.once();
    fill(at('app.log'));
    append(after ? 115 : 110, 120);
    await source.once();
    await source.once();
    expect(source.numbers).toEqual(expected);
    expect(source.gaps).toBe(0);
  });

  test('are waited for by a follower', async () => {
    const { at, source } = logFolder();
    fs.appendFileSync(at('app.log'), '\0'.repeat(lines.length) + numbered(110, 120));
    await source.start();
    await source.received(100);
    fill(at('app.log'));
    expect(await source.received(120)).toEqual(range(0, 120));
  });
});

describe('costs', () => {
  test('one line in one of many logs changes one small checkpoint, and an archive has one entry', async () => {
    const files = range(0, 200).flatMap((n) => [
      [`app-${n}.log`, numbered(n, n + 1)],
      [`app-${n}.log.1`, numbered(n, n + 2)],
    ]);
    const { append, source } = logFolder(['*.log'], Object.fromEntries(files));
    await source.once();
    expect(source.checkpoints.size).toBe(1 + files.length);
    source.changes.length = 0;
    append(200, 201, 'app-7.log');
    await source.once();
    expect(source.changes.flatMap(Object.keys)).toHaveLength(1);
    expect(JSON.stringify(source.changes).length).toBeLessThan(700);
  });

  test('long unfinished lines do not all stay in memory, and each arrives once it ends', async () => {
    const names = range(0, 100).map((n) => `${n}.log`);
    const start = (n: number) => `{"n":${n},"pad":"${'x'.repeat(1_000_000)}`;
    const { at, append, source } = logFolder(['*.log'], {});
    for (const [n, name] of names.entries()) fs.writeFileSync(at(name), numbered(n, n + 1) + start(100 + n));
    setFlagsFromString('--expose-gc');
    const collectGarbage = runInNewContext('gc');
    let peakBytes = 0;
    source.onAccept = () => {
      if (source.changes.length % 50 > 0) return;
      collectGarbage();
      collectGarbage();
      peakBytes = Math.max(peakBytes, process.memoryUsage().arrayBuffers);
    };
    await source.start();
    await source.received(100);
    for (const n of [200, 201]) {
      append(n, n + 1, 'marker.log');
      await source.received(n - 99);
    }
    expect(peakBytes).toBeGreaterThan(0);
    expect(peakBytes).toBeLessThan(40_000_000);
    for (const name of names) fs.appendFileSync(at(name), '"}\n');
    expect((await source.received(202)).toSorted((a, b) => a - b)).toEqual(range(0, 202));
  });
});

test('a stop finishes a deleted file although the spool is full', async () => {
  const { at, source } = logFolder(['app.log'], { 'app.log': numbered(0, 3000, 'x'.repeat(1000)) });
  source.full = true;
  const { stop } = await source.start();
  fs.rmSync(at('app.log'));
  await stop();
  expect(source.numbers).toEqual(range(0, 3000));
});

test('a stop says so when the spool cannot take a deleted file', async () => {
  const { at, source } = logFolder();
  source.full = true;
  const { stop } = await source.start();
  fs.rmSync(at('app.log'));
  source.onAccept = () => {
    throw new Error('ENOSPC');
  };
  await stop();
  expect(source.messages).toEqual([
    expect.stringContaining('app.log was deleted and the spool cannot be written'),
  ]);
});

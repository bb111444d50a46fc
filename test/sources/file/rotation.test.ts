import * as fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { scratch, until } from '../../support/index.js';
import { Harness, numbered, range } from './harness.js';

const BANNER = `{"banner":"${'='.repeat(5000)}"}\n`;

function logFolder(options?: object, first = numbered(0, 100)) {
  const dir = scratch({ 'app.log': first });
  const at = (name: string) => join(dir, name);
  const log = at('app.log');
  const shift = () => {
    for (const n of [5, 4, 3, 2, 1]) {
      for (const gz of ['', '.gz']) {
        if (fs.existsSync(`${log}.${n}${gz}`)) fs.renameSync(`${log}.${n}${gz}`, `${log}.${n + 1}${gz}`);
      }
    }
  };
  const compress = (path: string) => {
    fs.writeFileSync(`${path}.gz`, gzipSync(fs.readFileSync(path)));
    fs.rmSync(path);
  };
  const rotate = {
    rename() {
      shift();
      fs.renameSync(log, `${log}.1`);
      fs.writeFileSync(log, '');
    },
    copytruncate() {
      shift();
      fs.copyFileSync(log, `${log}.1`);
      fs.truncateSync(log);
    },
    'rename and gzip'() {
      rotate.rename();
      compress(`${log}.1`);
    },
    'copytruncate and gzip'() {
      rotate.copytruncate();
      compress(`${log}.1`);
    },
  };
  const append = (from: number, to: number, path = log) => fs.appendFileSync(path, numbered(from, to));
  return { at, log, rotate, append, compress, source: new Harness(dir, options) };
}

describe.each(['rename', 'copytruncate', 'rename and gzip', 'copytruncate and gzip'] as const)(
  '%s',
  (how) => {
    describe.each(['app.log', 'app.log*'])('with paths %s', (glob) => {
      test('while running', async () => {
        const { rotate, append, source } = logFolder({ paths: [glob] });
        const { stop } = await source.start();
        for (let n = 100; n < 900; n += 200) {
          await source.received(n);
          append(n, n + 50);
          rotate[how]();
          append(n + 50, n + 200);
        }
        await source.received(900);
        await stop();
        await source.once();
        expect(source.numbers).toEqual(range(0, 900));
        expect(source.messages).toEqual([]);
      });

      test('three times during a stop', async () => {
        const { rotate, append, source } = logFolder({ paths: [glob] });
        await source.once();
        for (const n of [100, 200, 300]) {
          append(n, n + 100);
          rotate[how]();
        }
        append(400, 600);
        await source.once();
        await source.once();
        expect(source.numbers).toEqual(range(0, 600));
        expect(source.messages).toEqual([]);
      });

      test('of a file that was empty at the stop', async () => {
        const { rotate, append, source } = logFolder({ paths: [glob] }, '');
        await source.once();
        for (const n of [0, 100]) {
          append(n, n + 100);
          rotate[how]();
        }
        await source.once();
        append(200, 300);
        await source.once();
        expect(source.numbers).toEqual(range(0, 300));
      });

      test('of files that all start with one banner', async () => {
        const { log, rotate, append, source } = logFolder({ paths: [glob] }, BANNER + numbered(0, 100));
        await source.once();
        for (const n of [100, 300]) {
          rotate[how]();
          fs.appendFileSync(log, BANNER);
          append(n, n + 200);
        }
        await source.once();
        expect(source.numbers.filter((n) => n !== undefined)).toEqual(range(0, 500));
        expect(source.lines).toHaveLength(503);
      });
    });
  },
);

describe.each([
  ['pm2-logrotate', 'api-out.log', (day) => `api-out__2027-01-0${day}_00-00-00.log`],
  ['pm2-logrotate', 'api-out-0.log', (day) => `api-out-0__2027-01-0${day}_00-00-00.log`],
  ['rotating-file-stream', 'api.log', (day) => `2027010${day}-0000-01-api.log`],
  ['timberjack', 'api.log', (day) => `api-2027-01-0${day}T00-00-00.000-${day % 2 ? 'size' : 'time'}.log`],
] as [string, string, (day: number) => string][])(
  'the names that %s gives to %s',
  (logger, name, rotatedName) => {
    test.each([
      [name, 'plain'],
      [name, 'gzipped'],
      ['*.log', 'plain'],
      ['*.log', 'gzipped'],
      ['*api*', 'plain'],
      ['*api*', 'gzipped'],
    ])('with paths %s and %s archives, lose and repeat nothing', async (glob, form) => {
      const dir = scratch({ [name]: numbered(0, 100) });
      const log = join(dir, name);
      const source = new Harness(dir, { paths: [glob] });
      const copies = logger === 'pm2-logrotate';
      const rotate = (day: number) => {
        fs.appendFileSync(log, numbered(day * 100, day * 100 + 100));
        const archive = join(dir, rotatedName(day));
        if (!copies) fs.renameSync(log, archive);
        if (form === 'gzipped') {
          fs.writeFileSync(`${archive}.gz`, gzipSync(fs.readFileSync(copies ? log : archive)));
          if (!copies) fs.rmSync(archive);
        } else if (copies) fs.copyFileSync(log, archive);
        fs.writeFileSync(log, '');
      };
      await source.once();
      for (const day of [1, 2, 3]) rotate(day);
      const { stop } = await source.start();
      await source.received(400);
      rotate(4);
      fs.appendFileSync(log, numbered(500, 600));
      await source.received(600);
      await stop();
      await source.once();
      expect(source.numbers).toEqual(range(0, 600));
      expect(source.messages).toEqual([]);
    });
  },
);

test('reads what is written to the old file after the rename, before the new file', async () => {
  const { log, rotate, append, source } = logFolder();
  await source.start();
  await source.received(100);
  rotate.rename();
  append(100, 110, `${log}.1`);
  await source.received(110);
  append(110, 120, `${log}.1`);
  append(120, 130);
  await source.received(130);
  append(130, 140, `${log}.1`);
  expect(await source.received(140)).toEqual(range(0, 140));
});

test('finishes files that were rotated away and deleted while the spool was full', async () => {
  const { log, append, source } = logFolder();
  source.full = true;
  await source.start();
  for (const n of [100, 200]) {
    const known = source.checkpoints.size;
    fs.rmSync(log);
    append(n, n + 100);
    await until(() => source.checkpoints.size > known);
  }
  expect(source.lines).toEqual([]);
  source.full = false;
  expect(await source.received(300)).toEqual(range(0, 300));
});

test.each(['app-2027-01-0%.log', 'app.log-2027010%', 'app.log.2027-01-0%'])(
  'follows rotation to %s',
  async (name) => {
    const { at, log, append, source } = logFolder();
    await source.once();
    for (const day of [1, 2, 3]) {
      append(day * 100, day * 100 + 100);
      fs.renameSync(log, at(name.replace('%', String(day))));
    }
    append(400, 500);
    await source.once();
    expect(source.numbers).toEqual(range(0, 500));
  },
);

test('finds a predecessor under any name', async () => {
  const { at, log, append, source } = logFolder();
  await source.once();
  append(100, 200);
  fs.renameSync(log, at('yesterday.txt'));
  append(200, 300);
  await source.once();
  expect(source.numbers).toEqual(range(0, 300));
});

test('does not take old archives or other logs for rotated files', async () => {
  const { at, log, rotate, append, source } = logFolder();
  append(900, 910, `${log}.1`);
  fs.utimesSync(`${log}.1`, 1e9, 1e9);
  await source.once();
  rotate.rename();
  for (const name of ['app-2.log', 'app-error.log', 'app.log.lock']) append(910, 920, at(name));
  append(100, 200);
  await source.once();
  expect(source.numbers).toEqual(range(0, 200));
});

test('reports a predecessor that is gone, and reads the files after it', async () => {
  const { log, rotate, append, source } = logFolder();
  await source.once();
  rotate.rename();
  append(100, 200);
  rotate.rename();
  append(200, 300);
  fs.rmSync(`${log}.2`);
  await source.once();
  await source.once();
  expect(source.numbers).toEqual(range(0, 300));
  expect(source.messages).toEqual([expect.stringMatching(/app\.log is gone.* after byte 1,790/)]);
});

test('does not read a copy again that lacks the last lines read', async () => {
  const { log, append, source } = logFolder({ paths: ['app.log*'] });
  await source.start();
  await source.received(100);
  fs.copyFileSync(log, `${log}.1`);
  append(100, 110);
  await source.received(110);
  fs.truncateSync(log);
  append(110, 120);
  expect(await source.received(120)).toEqual(range(0, 120));
  expect(source.messages).toEqual([]);
});

test.each(['app.log.1', 'app.log.bak', 'old.log'])(
  'does not read %s while it is being copied',
  async (name) => {
    const { at, log, append, source } = logFolder({ paths: ['*'] });
    await source.start();
    await source.received(100);
    fs.writeFileSync(at(name), numbered(0, 40));
    append(100, 101, at('marker'));
    await source.received(101);
    append(101, 110);
    fs.copyFileSync(log, at(name));
    fs.truncateSync(log);
    append(110, 120);
    expect(await source.received(120)).toEqual(range(0, 120));
  },
);

test('does not read a backup when its original is gone later', async () => {
  const { log, source } = logFolder({ paths: ['app.log*'] });
  await source.once();
  fs.copyFileSync(log, `${log}.bak`);
  fs.utimesSync(`${log}.bak`, 1e9, 1e9);
  await source.once();
  fs.writeFileSync(log, numbered(100, 300));
  await source.once();
  expect(source.numbers).toEqual(range(0, 300));
});

test('does not read a rotated file again while and after it is compressed', async () => {
  const { log, rotate, append, compress, source } = logFolder({ paths: ['app.log*'] });
  await source.once();
  rotate.rename();
  fs.writeFileSync(`${log}.1.gz`, gzipSync(numbered(0, 100)).subarray(0, 150));
  append(100, 200);
  expect(await source.once()).toBe(true);
  compress(`${log}.1`);
  await source.once();
  expect(source.numbers).toEqual(range(0, 200));
});

test.each([10, 100, 5000])(
  'starts again when the file is truncated and refilled with %i lines',
  async (count) => {
    const { log, source } = logFolder({ paths: ['app.log'] }, numbered(1000, 1100));
    await source.start();
    await source.received(100);
    fs.writeFileSync(log, numbered(1100, 1100 + count));
    expect(await source.received(100 + count)).toEqual(range(1000, 1100 + count));
    expect(source.messages).toEqual([expect.stringContaining('app.log was truncated')]);
  },
);

test('tells other content under a known inode and head from the file that was read', async () => {
  const { log, source } = logFolder({ paths: ['app.log'] }, BANNER + numbered(0, 100));
  await source.once();
  fs.writeFileSync(log, BANNER + numbered(100, 400));
  await source.once();
  expect(source.numbers).toEqual([undefined, ...range(0, 100), undefined, ...range(100, 400)]);
});

test('goes on in a file that was replaced by a longer version of itself', async () => {
  const { at, log, source } = logFolder();
  await source.once();
  fs.writeFileSync(at('.saving'), numbered(0, 150));
  fs.renameSync(at('.saving'), log);
  await source.once();
  expect(source.numbers).toEqual(range(0, 150));
});

test('finishes a deleted file, reads its replacement, and then closes it', async () => {
  const { log, append, source } = logFolder();
  await source.start();
  await source.received(100);
  append(100, 200);
  fs.rmSync(log);
  append(200, 10_000);
  expect(await source.received(10_000)).toEqual(range(0, 10_000));
  await until(() => JSON.stringify([...source.checkpoints]).includes('missingSince'));
  expect(source.messages).toEqual([]);
});

test('ends the last line of a rotated file before the next file starts', async () => {
  const { log, rotate, source } = logFolder({ paths: ['app.log'] }, 'one\ntw');
  await source.start();
  await until(() => source.lines.length === 1);
  fs.appendFileSync(log, 'o');
  rotate.rename();
  fs.appendFileSync(log, 'three\n');
  await until(() => source.lines.length === 3);
  expect(source.lines).toEqual(['one', 'two', 'three']);
});

test('skips the hole that a writer without O_APPEND leaves after copytruncate', async () => {
  const { log, rotate, source } = logFolder();
  await source.once();
  const { size } = fs.statSync(log);
  rotate.copytruncate();
  fs.truncateSync(log, size);
  fs.appendFileSync(log, numbered(100, 200));
  await source.once();
  expect(source.numbers).toEqual(range(0, 200));
});

test('follows a link as the kubelet rotates the file behind it', async () => {
  const dir = scratch({ 'pods/web/0.log': numbered(0, 100), 'containers/.keep': '' });
  const [real, link] = [join(dir, 'pods/web/0.log'), join(dir, 'containers/web.log')];
  fs.symlinkSync(real, link);
  const source = new Harness(dir, { paths: ['containers/*.log'] });
  const rotate = (n: number) => {
    fs.appendFileSync(real, numbered(n, n + 50));
    fs.renameSync(real, `${real}.20270102-000${n}`);
    fs.appendFileSync(real, numbered(n + 50, n + 100));
  };
  const { stop } = await source.start();
  rotate(100);
  await source.received(200);
  await stop();
  rotate(200);
  rotate(300);
  await source.once();
  expect(source.numbers).toEqual(range(0, 400));
  expect(new Set(source.origins)).toEqual(new Set([link]));
});

test('follows a link that is pointed at a new file', async () => {
  const dir = scratch({ 'monday.log': numbered(0, 100) });
  fs.symlinkSync('monday.log', join(dir, 'current'));
  const source = new Harness(dir, { paths: ['current'] });
  await source.start();
  fs.appendFileSync(join(dir, 'monday.log'), numbered(100, 200));
  fs.writeFileSync(join(dir, 'tuesday.log'), numbered(200, 300));
  fs.rmSync(join(dir, 'current'));
  fs.symlinkSync('tuesday.log', join(dir, 'current'));
  expect(await source.received(300)).toEqual(range(0, 300));
});

test.each([
  ['renamed', fs.renameSync],
  ['copied', fs.copyFileSync],
])('finds files that were %s to a folder below', async (_, put) => {
  const { at, log, append, source } = logFolder();
  fs.mkdirSync(at('old'));
  await source.once();
  for (const n of [1, 2]) {
    append(100 * n, 100 * n + 100);
    put(log, at(`old/app.log-2027010${n}`));
    fs.writeFileSync(log, '');
  }
  append(300, 400);
  await source.once();
  expect(source.numbers).toEqual(range(0, 400));
});

test('follows the rotation of a log that was renamed', async () => {
  const { at, log, append, source } = logFolder({ paths: ['*.log'] });
  await source.once();
  fs.renameSync(log, at('web.log'));
  await source.once();
  append(100, 200, at('web.log'));
  fs.copyFileSync(at('web.log'), at('web.log.1'));
  fs.writeFileSync(at('web.log'), numbered(200, 300));
  await source.once();
  expect(source.numbers).toEqual(range(0, 300));
  expect(source.origins.at(-1)).toBe(at('web.log'));
});

describe.each([
  [
    'docker',
    (text: string, last: boolean) =>
      JSON.stringify({ log: last ? `${text}\n` : text, stream: 'stdout', time: '2027-01-02T00:00:00Z' }),
  ],
  ['cri', (text: string, last: boolean) => `2027-01-02T00:00:00Z stdout ${last ? 'F' : 'P'} ${text}`],
])('a split %s line is joined across a rotation', (format, entry) => {
  const start = () =>
    logFolder({ paths: ['app.log'], format }, `${entry('{"n":0}', true)}\n${entry('{"n":', false)}\n`);
  const middle = `${entry('1', false)}\n`;
  const rest = `${entry('}', true)}\n${entry('{"n":2}', true)}\n`;

  test('while running', async () => {
    const { log, rotate, source } = start();
    await source.start();
    await source.received(1);
    rotate.rename();
    fs.appendFileSync(log, middle + rest);
    expect(await source.received(3)).toEqual([0, 1, 2]);
  });

  test.each(['rename', 'rename and gzip'] as const)('with a stop at each step of a %s', async (how) => {
    const { log, rotate, source } = start();
    for (const step of [
      rotate[how],
      () => fs.appendFileSync(log, middle),
      () => fs.appendFileSync(log, rest),
    ]) {
      await source.once();
      step();
    }
    await source.once();
    await source.once();
    expect(source.numbers).toEqual([0, 1, 2]);
  });
});

test('keeps the order of late writes when the file after them was empty at the stop', async () => {
  const { log, rotate, append, source } = logFolder();
  await source.once();
  rotate.rename();
  await source.once();
  fs.appendFileSync(`${log}.1`, numbered(100, 3000, 'x'.repeat(1000)));
  append(3000, 3100);
  rotate['rename and gzip']();
  append(3100, 3200);
  await source.start();
  expect(await source.received(3200)).toEqual(range(0, 3200));
});

test('finds a dated predecessor that was empty at the stop', async () => {
  const { at, log, append, source } = logFolder({ paths: ['app.log'] }, '');
  await source.once();
  for (const day of [1, 2]) {
    append(100 * day - 100, 100 * day);
    fs.renameSync(log, at(`app-2027-01-0${day}.log`));
  }
  append(200, 300);
  await source.once();
  expect(source.numbers).toEqual(range(0, 300));
});

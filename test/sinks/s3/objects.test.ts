// What the s3 sink does before it sends anything. test/interop has the rest.
import { createHash } from 'node:crypto';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_PREFIXES } from '../../../sinks/s3/limits.js';
import { Prefixes } from '../../../sinks/s3/prefixes.js';
import { Staging } from '../../../sinks/s3/staging.js';
import type { Batch } from '../../../src/sink.js';
import { realDisk } from '../../../src/support/disk.js';
import { ROOT, scratch, startProcess } from '../../support/index.js';
import { configIn, range } from '../../support/pipeline.js';

test('objects that grow by turns unzip to what was added, and have their stated length and checksum', async () => {
  const dir = scratch();
  const piece = fc
    .tuple(fc.uint8Array({ minLength: 1, maxLength: 300 }), fc.constantFrom(1, 100, 40_000, 262_144, 600_000))
    .map(([pattern, size]) => Buffer.alloc(size, pattern));
  const additions = fc.array(fc.tuple(fc.constantFrom('a', 'b'), piece), { maxLength: 6 });
  const property = fc.asyncProperty(additions, async (added) => {
    const staging = await Staging.open(realDisk, join(dir, 'upload'));
    expect(readdirSync(dir)).toEqual([]);
    for (const [prefix, bytes] of added) await staging.objectAt(prefix).add(bytes);
    for (const [prefix, object] of staging.objects) {
      const body = await buffer(object.chunks());
      const plain = Buffer.concat(added.flatMap(([to, bytes]) => (to === prefix ? [bytes] : [])));
      expect(gunzipSync(body).equals(plain)).toBe(true);
      expect([object.length, object.md5]).toEqual([
        body.length,
        createHash('md5').update(body).digest('base64'),
      ]);
    }
    await staging.file.close();
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

function grouped(prefix: string, records: [key: string, time: number][]) {
  const batch = {
    count: records.length,
    key: (index: number) => records[index][0],
    acceptedAt: (index: number) => records[index][1],
  };
  const layout = { prefix, keyWords: ['system', 'level', 'type'], hostname: 'web.lan', size: 1 };
  return [...new Prefixes(layout).group(batch as Batch)];
}

test('a prefix follows the day, and a missing word is _other', () => {
  const midnight = Date.parse('2027-01-02');
  const records: [string, number][] = [
    ['a.info', midnight - 1],
    ['a.info', midnight],
    ['..', midnight],
  ];
  expect(grouped('{hostname}/{date}/{system}/', records)).toEqual([
    ['web.lan/2027-01-01/a/', [0]],
    ['web.lan/2027-01-02/a/', [1]],
    ['web.lan/2027-01-02/_other/', [2]],
  ]);
});

test('prefixes are bounded', () => {
  const groups = grouped(
    '{system}/',
    [...range(0, MAX_PREFIXES + 2), 0].map((n) => [`s${n}`, 0]),
  );
  expect([groups.length, groups[0], groups.at(-1)]).toEqual([
    MAX_PREFIXES + 1,
    ['s0/', [0, MAX_PREFIXES + 2]],
    ['_other/', [MAX_PREFIXES, MAX_PREFIXES + 1]],
  ]);
});

const optionsOf = (options: object) =>
  configIn('/etc', {
    queues: { q: { bindings: ['#'], sinks: { s: { type: 's3', bucket: 'b', ...options } } } },
  }).queues.q.sinks.s;

test.each([
  ['', ''],
  ['/', ''],
  ['/logs', 'logs/'],
  ['logs/{date}', 'logs/{date}/'],
  ['logs/app-', 'logs/app-'],
])('the prefix "%s" means "%s"', (prefix, meant) => {
  expect(optionsOf({ prefix })).toMatchObject({ prefix: meant, object: { size: 2 ** 26, every: 300_000 } });
});

test.each([
  [{ bucket: 's3://logs/app' }, 'a folder goes in prefix'],
  [{ prefix: '{year}/' }, 'unknown placeholder {year}; a prefix may hold {system}'],
  [{ prefix: 'a/../b' }, 'no folder that is empty'],
  [{ prefix: '{type}'.repeat(20) }, 'at most 950 bytes'],
  [{ endpoint: 'localhost:9000' }, 'starts with http://'],
  [{ endpoint: 'http://me:secret@localhost' }, 'no login'],
  [{ object: { size: '5GiB' } }, 'from 1KiB to 4GiB'],
])('%j is refused', (options, message) => {
  expect(() => optionsOf(options)).toThrow(message);
});

test('without the SDK, check and run give the command that installs it, and the records are kept', async () => {
  const sink = '{ type: s3, bucket: logs, endpoint: "http://127.0.0.1:1" }';
  const cwd = scratch({
    'topiclog.yaml': `{ spool: { dir: spool }, queues: { q: { bindings: ["#"], sinks: { s: ${sink} } } } }`,
    'in.log': '{"n":1}\n',
  });
  const native = 'node_modules/fs-native-extensions';
  for (const part of ['bin', 'dist/cli', 'dist/cli.cjs', 'package.json', native])
    cpSync(join(ROOT, part), join(cwd, 'copy', part), { recursive: true });
  const env = {
    NODE_PATH: '',
    AWS_ACCESS_KEY_ID: 'a',
    AWS_SECRET_ACCESS_KEY: 'b',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const run = (...args: string[]) =>
    startProcess(process.execPath, ['copy/bin/topiclog.js', ...args], { cwd, env }).exited;
  const advice = 'run "npm install @aws-sdk/client-s3"';
  expect((await run('check')).stderr).toContain(advice);
  const { stderr } = await run('run', '--once', '--drain', '300ms', 'in.log');
  expect(stderr).toContain(advice);
  expect(stderr).toContain('1 left in the spool');
});

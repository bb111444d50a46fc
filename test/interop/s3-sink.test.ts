// The s3 sink against a real S3 server, behind a relay that can fail as a network does.
import { once } from 'node:events';
import { appendFileSync, cpSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import {
  freePort,
  ndjson,
  ROOT,
  runCli,
  scratch,
  startCli,
  startDaemon,
  startProcess,
  textOf,
  until,
} from '../support/index.js';
import { range } from '../support/pipeline.js';
import { AWS_ENV, LOOPBACK, listenersOf, startSeaweedFs } from './seaweedfs.js';

let s3: Awaited<ReturnType<typeof startSeaweedFs>>;
beforeAll(async () => {
  s3 = await startSeaweedFs();
});
afterAll(() => s3?.stop());

const SYSTEMS = ['core', 'biz', 'auth'];
const lines = (from: number, to: number) =>
  ndjson(range(from, to).map((n) => ({ n, system: SYSTEMS[n % 3], msg: `é ${(n * 2_654_435_761) % 1e9}` })));

type Fault = 'loses answers' | 'hangs' | number | undefined;

/** A number is a status that it answers with, in the server's place. */
async function startRelay() {
  const relay = { endpoint: '', requests: 0, answers: 0, fault: (_path: string): Fault => undefined };
  const server = createServer(async (incoming, answer) => {
    relay.requests++;
    const { method, url = '', headers } = incoming;
    const fault = relay.fault(url);
    if (fault === 'hangs') return;
    if (typeof fault === 'number') {
      const code = { 403: 'AccessDenied', 404: 'NoSuchBucket' }[fault];
      const body = code ? `<Error><Code>${code}</Code><Message>No</Message></Error>` : '<html>';
      return void incoming.resume().on('end', () => answer.writeHead(fault).end(body));
    }
    const outgoing = request(s3.endpoint + url, { method, headers }, (response) => {
      relay.answers++;
      if (fault === 'loses answers') response.resume().on('end', () => answer.destroy());
      else response.pipe(answer.writeHead(response.statusCode ?? 500, response.headers));
    });
    incoming.on('error', () => outgoing.destroy()).pipe(outgoing.on('error', () => answer.destroy()));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  relay.endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return relay;
}

let buckets = 0;

async function setUp(options: object = {}, input = '', { top = {} } = {}) {
  const bucket = `logs-${++buckets}`;
  await s3.client.createBucket({ Bucket: bucket });
  const relay = await startRelay();
  const cwd = scratch({ 'in.log': input });
  const place = { cwd, env: AWS_ENV };
  function configure(changes: object = {}) {
    const retry = { min: '20ms', max: '100ms' };
    const sink = { type: 's3', bucket, endpoint: relay.endpoint, retry, ...options, ...changes };
    const config = {
      spool: { dir: 'spool' },
      sources: { in: { type: 'file', paths: ['in.log'] } },
      queues: { all: { bindings: ['#'], sinks: { s3: sink } } },
      ...top,
    };
    writeFileSync(join(cwd, 'topiclog.yaml'), JSON.stringify(config));
  }
  configure();
  const objects = () => s3.objectsIn(bucket);
  const text = async () => (await objects()).map((object) => object.text).join('');
  const status = async () => JSON.parse((await runCli(['status', '--json'], place)).stdout).sinks['all/s3'];
  return {
    bucket,
    relay,
    cwd,
    place,
    configure,
    objects,
    text,
    status,
    append: (more: string) => appendFileSync(join(cwd, 'in.log'), more),
    runOnce: (env = {}) => runCli(['run', '--once', '--drain', '1s'], { cwd, env: { ...AWS_ENV, ...env } }),
    finish: async () => expect(await runCli(['run', '--once'], place)).toMatchObject({ code: 0 }),
    /** Each record's number, as often as it is stored. */
    numbers: async () =>
      Array.from((await text()).matchAll(/"n":(\d+)/g), ([, n]) => Number(n)).sort((a, b) => a - b),
  };
}

test('the server listens on loopback alone', () => {
  expect(new Set(listenersOf(s3.pid))).toEqual(new Set([LOOPBACK]));
});

test('run --once waits for no window, and the objects hold the input in the order of their names', async () => {
  const input = lines(0, 60_000);
  const { bucket, cwd, finish, objects, status } = await setUp({ object: { size: '1MiB' } }, input);
  await finish();
  const stored = await objects();
  expect(stored.map(({ text }) => text).join('')).toBe(input);
  expect(stored).toHaveLength(Math.ceil(Buffer.byteLength(input) / 2 ** 20));
  for (const { text } of stored) expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2 ** 20);
  expect(stored[0].key).toMatch(/^\d{4}-\d\d-\d\dT[\d-]+Z-\d{12}-[\da-f]{16}\.ndjson\.gz$/);
  const head = await s3.client.headObject({ Bucket: bucket, Key: stored[0].key });
  expect([head.ContentType, head.ContentEncoding]).toEqual(['application/gzip', undefined]);
  expect(await status()).toMatchObject({ delivered: 60_000, backlog: 0, dead: 0 });
  expect(readdirSync(join(cwd, 'spool')).filter((name) => name.endsWith('.upload'))).toEqual([]);
});

test('a prefix takes placeholders, and a word stays one folder', async () => {
  const input = lines(0, 6) + ndjson([{ n: 6, system: 'a/b ü' }]);
  const { finish, objects } = await setUp({ prefix: '/logs & more/{system}/dt={date}/{hostname}' }, input);
  await finish();
  const stored = await objects();
  const rest = `dt=${stored[0].key.split('/')[4].slice(0, 10)}/${hostname()}`;
  expect(stored.map(({ key, text }) => [key.replace(/\/[^/]+$/, ''), text.match(/(?<="n":)\d/g)])).toEqual([
    [expect.stringMatching(`^logs & more/a[^/]+ü/${rest}$`), ['6']],
    [`logs & more/auth/${rest}`, ['2', '5']],
    [`logs & more/biz/${rest}`, ['1', '4']],
    [`logs & more/core/${rest}`, ['0', '3']],
  ]);
});

test('records wait for the window, and a stop sends them at once', async () => {
  const { place, append, configure, status, relay, text } = await setUp({}, lines(0, 10));
  let daemon = await startDaemon(place);
  await until(async () => (await status()).backlog === 10);
  expect(await status()).toMatchObject({ state: 'ok', backlog: 10 });
  expect(relay.requests).toBe(0);
  expect((await daemon.stop()).code).toBe(0);
  expect(await text()).toBe(lines(0, 10));

  configure({ object: { every: '3s' } });
  daemon = await startDaemon(place);
  append(lines(10, 20));
  await until(async () => (await text()) === lines(0, 20));
});

test('each record is in exactly one object after 50 kills', async () => {
  const options = { prefix: '{system}', object: { size: '64KiB', every: '50ms' } };
  const { bucket, place, relay, append, configure, finish, numbers, status } = await setUp(options);
  let count = 0;
  for (let kill = 0; kill < 50; kill++) {
    append(lines(count, count + 2000));
    count += 2000;
    configure({
      prefix: `${kill % 4}/{system}`,
      object: { size: `${40 + 9 * (kill % 5)}KiB`, every: '50ms' },
    });
    // Mostly it dies with a request under way, or between a stored object and the storing of its cursor.
    const target = relay.requests + 1 + (kill % 6);
    const daemon = startCli(['run'], place);
    while (relay.requests < target && daemon.child.exitCode === null) await sleep(1);
    await sleep(Math.random() * 15);
    expect((await daemon.stop('SIGKILL')).signal).toBe('SIGKILL');
  }
  await finish();
  expect(await numbers()).toEqual(range(0, count));
  expect(await status()).toMatchObject({ delivered: count, backlog: 0, dead: 0 });
  // Objects were indeed stored again.
  expect(relay.answers).toBeGreaterThan((await s3.keysIn(bucket)).length + 10);
  expect((await s3.client.listMultipartUploads({ Bucket: bucket })).Uploads ?? []).toEqual([]);
});

test('after a lost answer, neither more records nor a reload with a new layout repeat any', async () => {
  const options = { prefix: 'old/{system}', object: { every: '50ms' } };
  const { place, relay, append, configure, numbers, objects, status } = await setUp(options, lines(0, 900));
  relay.fault = (path) => (path.includes('/biz/') ? 'loses answers' : undefined);
  const daemon = await startDaemon(place);
  await until(() => daemon.output.stderr.includes('all/s3 is failing'));
  append(lines(900, 1800));
  configure({ prefix: 'new/{level}', object: { size: '10KiB', every: '50ms' } });
  await until(() => daemon.output.stderr.includes('reloaded'));
  relay.fault = () => undefined;
  await until(async () => (await status()).delivered === 1800);
  expect(await numbers()).toEqual(range(0, 1800));
  expect((await objects()).filter(({ key }) => key.startsWith('old/'))).toHaveLength(3);
});

test('a prefix that the store forbids can be given up, even after an answer was lost', async () => {
  const { relay, configure, runOnce, finish, objects } = await setUp({ prefix: 'old' }, lines(0, 10));
  relay.fault = () => 503;
  await until(async () => (await runOnce()).stderr.includes('HTTP 503'));
  relay.fault = (path) => (path.includes('/old/') ? 403 : undefined);
  configure({ prefix: 'new' });
  await finish();
  expect(await objects()).toEqual([{ key: expect.stringMatching(/^new\//), text: lines(0, 10) }]);
});

test('a spool and its copy, with one prefix, overwrite nothing', async () => {
  const { cwd, append, finish, numbers } = await setUp({}, lines(0, 10));
  await finish();
  const copy = scratch();
  cpSync(cwd, copy, { recursive: true });
  append(lines(10, 20));
  writeFileSync(join(copy, 'in.log'), lines(20, 30));
  await Promise.all([finish(), runCli(['run', '--once'], { cwd: copy, env: AWS_ENV })]);
  expect(await numbers()).toEqual(range(0, 30));
});

test.each<[string, { sink?: object; env?: object; fault?: Fault; down?: true }, RegExp]>([
  ['an outage', { down: true }, /ECONNREFUSED/],
  ['a server that hangs', { fault: 'hangs', sink: { timeout: '200ms' } }, /timed out after 200ms/],
  ["a proxy's error page", { fault: 502 }, /HTTP 502/],
  ['a limit on size', { fault: 413 }, /413.*lower object.size/],
  ['a wrong secret', { env: { AWS_SECRET_ACCESS_KEY: 'hunter2' } }, /403 Signature.*check the secret key/],
  ['a wrong key', { env: { AWS_ACCESS_KEY_ID: 'nobody' } }, /403 InvalidAccessKeyId.*check the access key/],
  ["AWS's answer for a missing bucket", { fault: 404 }, /404 NoSuchBucket.*create the bucket/],
  ['a missing bucket', { sink: { bucket: 'no-such' } }, /s3:\/\/no-such\/: 403 .*the bucket exists/],
])('%s holds the backlog, and says why', async (_, { sink, env, fault, down }, reason) => {
  const { relay, configure, runOnce, finish, status, text } = await setUp({}, lines(0, 100));
  configure({ ...sink, ...(down && { endpoint: `http://127.0.0.1:${await freePort()}` }) });
  relay.fault = () => fault;
  const { code, stderr } = await until(async () => {
    const result = await runOnce(env);
    return result.stderr.includes('is failing') && result;
  });
  expect(stderr).toMatch(reason);
  expect(stderr).not.toMatch(/hunter2|the-secret/);
  expect(stderr.split('\n').filter((line) => line && !line.startsWith('topiclog: '))).toEqual([]);
  expect(code).not.toBe(0);
  expect(await status()).toMatchObject({ backlog: 100, dead: 0, lastError: expect.stringMatching(reason) });
  configure();
  relay.fault = () => undefined;
  await finish();
  expect(await text()).toBe(lines(0, 100));
});

test('a key that is corrected in the credentials file needs no restart', async () => {
  const { cwd, text } = await setUp({ profile: 'logs', object: { every: '50ms' } }, lines(0, 10));
  const file = join(cwd, 'credentials');
  const write = (secret: string) =>
    writeFileSync(file, `[logs]\naws_access_key_id=writer\naws_secret_access_key=${secret}\n`);
  write('wrong');
  const daemon = await startDaemon({ cwd, env: { ...AWS_ENV, AWS_SHARED_CREDENTIALS_FILE: file } });
  await until(() => daemon.output.stderr.includes('SignatureDoesNotMatch'));
  write(AWS_ENV.AWS_SECRET_ACCESS_KEY);
  await until(async () => (await text()) === lines(0, 10));
});

test('a spool that is smaller than an object does not stall', async () => {
  const top = { spool: { dir: 'spool', maxSize: '1MiB' } };
  const { place, status } = await setUp({}, lines(0, 100_000), { top });
  await startDaemon(place);
  await until(async () => (await status()).delivered > 90_000);
});

test('in a failover queue it takes what the first sink cannot, once also after a lost answer', async () => {
  const { cwd, relay, finish, text } = await setUp({}, lines(0, 1000));
  const config = JSON.parse(textOf(cwd, 'topiclog.yaml'));
  const first = { type: 'http', url: `http://127.0.0.1:${await freePort()}`, retry: { min: '30s' } };
  Object.assign(config.queues.all, { delivery: 'failover', sinks: { first, ...config.queues.all.sinks } });
  writeFileSync(join(cwd, 'topiclog.yaml'), JSON.stringify(config));
  relay.fault = () => (relay.requests <= 3 ? 'loses answers' : undefined);
  await finish();
  expect(await text()).toBe(lines(0, 1000));
});

test('replayed dead letters get objects of their own', async () => {
  const { cwd, place, configure, finish, append, numbers } = await setUp({}, lines(0, 10));
  await finish();
  const config = JSON.parse(textOf(cwd, 'topiclog.yaml'));
  config.queues.all.sinks.s3 = { type: 'module', module: './no.mjs' };
  writeFileSync(
    join(cwd, 'no.mjs'),
    "export default { deliver: () => ({ kind: 'rejected', reason: 'no' }) }",
  );
  writeFileSync(join(cwd, 'topiclog.yaml'), JSON.stringify(config));
  append(lines(10, 20));
  await runCli(['run', '--once'], place);
  configure();
  append(lines(20, 30));
  await finish();
  expect((await runCli(['dead', 'replay', 'all/s3'], place)).code).toBe(0);
  await finish();
  expect(await numbers()).toEqual(range(0, 30));
});

test.each([
  [
    'pino.js',
    `const stream = topiclog.destination();
     stream.write('{"n":0}\\n');
     await stream.drain();
     stream.write('{"n":1}\\n');
     await new Promise((resolve) => setTimeout(resolve, 1000));
     stream.write('{"n":2}\\n');`,
    ['{"n":0}\n', '{"n":1}\n{"n":2}\n'],
  ],
  [
    'index.js',
    "await (await topiclog.open({ sources: false })).publish('a.info.b', '{\"n\":0}');",
    ['{"n":0}\n'],
  ],
])('an app on %s waits for no window when it drains or ends', async (entry, code, expected) => {
  const { place, objects } = await setUp();
  const script = `import * as topiclog from '${join(ROOT, 'dist', entry)}'; ${code}`;
  writeFileSync(join(place.cwd, 'app.mjs'), script);
  expect(await startProcess(process.execPath, ['app.mjs'], place).exited).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect((await objects()).map(({ text }) => text)).toEqual(expected);
});

test('an archive is read back with its keys and ids', async () => {
  const options = { prefix: '{system}', includeKey: true, includeId: true, object: { size: '4KiB' } };
  const top = { key: { type: { fields: ['n'] } } };
  const { bucket, finish, text } = await setUp(options, lines(0, 200), { top });
  await finish();
  // Were the old keys and ids not trusted, new ones would be written over them.
  const out = { type: 'disk', path: 'out.log', includeKey: true, includeId: true, trustId: true };
  const files: Record<string, string | Buffer> = {
    'topiclog.yaml': JSON.stringify({
      spool: { dir: 'spool' },
      sources: { archive: { type: 'file', paths: ['archive/**/*.ndjson.gz'], trustKey: true } },
      queues: { all: { bindings: ['#'], sinks: { out } } },
    }),
  };
  for (const key of await s3.keysIn(bucket)) files[`archive/${key}`] = await s3.download(bucket, key);
  const cwd = scratch(files);
  expect((await runCli(['run', '--once'], { cwd })).code).toBe(0);
  const restored = textOf(cwd, 'out.log');
  expect(restored).toMatch(/"logKey":"biz\.info\.199","logId":"[\w-]+"/);
  expect(restored.split('\n').sort()).toEqual((await text()).split('\n').sort());
});

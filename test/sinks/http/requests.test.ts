import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { MiB } from '../../../src/support/units.js';
import { appFolder } from '../../support/apps.js';
import { startCollector, startServer } from '../../support/collector.js';
import { freePort, ROOT, until } from '../../support/index.js';
import { batchOf } from '../batches.js';
import { DELIVERED, openHttpSink, reasonOf } from './open.js';

const RECORDS = ['{"n":9007199254740993, "msg":"日本語"}', '{"n":1.10}'];
const large = (bytes: number) => ({ msg: 'x'.repeat(bytes) });

describe('a request', () => {
  test('carries NDJSON byte for byte, even bytes that are not UTF-8', async () => {
    const { url, requests } = await startCollector();
    const { send } = await openHttpSink({
      url: `${url}?tenant=7`,
      headers: { 'X-Team': 'core', 'X-Number': 7 },
    });
    const records = [...RECORDS, Buffer.from('{"msg":"caf\xe9"}', 'latin1')];
    expect(await send(records)).toEqual(DELIVERED);
    expect(requests[0].bytes).toEqual(batchOf(records).bytes);
    expect(requests[0]).toMatchObject({
      path: '/logs?tenant=7',
      headers: { 'content-type': 'application/x-ndjson', 'x-team': 'core', 'x-number': '7' },
    });
  });

  test('carries a JSON array, with gzip if asked', async () => {
    const { url, requests } = await startCollector();
    const { send } = await openHttpSink({ url, format: 'json', gzip: true });
    await send(RECORDS);
    await send(['{}']);
    expect(requests.map(({ text }) => text)).toEqual([`[${RECORDS.join(',')}]`, '[{}]']);
    expect(requests[0].headers).toMatchObject({
      'content-type': 'application/json',
      'content-encoding': 'gzip',
    });
  });

  test("has the batch's id as its Idempotency-Key", async () => {
    const { url, requests } = await startCollector(() => 503);
    const { send } = await openHttpSink({ url });
    for (const firstSequence of [0, 0, 1]) await send(['{}'], { firstSequence });
    expect(requests.map(({ headers }) => headers['idempotency-key'])).toEqual([
      'batch-0-1',
      'batch-0-1',
      'batch-1-1',
    ]);
  });

  test("turns the URL's credentials into basic auth, unless a header says otherwise", async () => {
    const collector = await startCollector();
    const url = collector.url.replace('//', '//ann:p%40ss%zz@');
    await (await openHttpSink({ url })).send();
    await (
      await openHttpSink({ url, headers: { Authorization: 'Bearer t', 'Content-Type': 'text/plain' } })
    ).send();
    expect(collector.requests.map(({ headers }) => headers)).toMatchObject([
      { authorization: `Basic ${btoa('ann:p@ss%zz')}` },
      { authorization: 'Bearer t', 'content-type': 'text/plain' },
    ]);
  });

  test('shares one connection with the next', async () => {
    const ports = new Set();
    const url = await startServer((request, response) => {
      ports.add(request.socket.remotePort);
      request.resume().on('end', () => response.end());
    });
    const { send } = await openHttpSink({ url });
    for (let round = 0; round < 3; round++) await send();
    expect(ports.size).toBe(1);
  });

  test('keeps its own body while others are under way', async () => {
    const collector = await startCollector(() =>
      until(() => collector.requests.length === 3).then(() => 200),
    );
    const { sink, send } = await openHttpSink({
      url: collector.url,
      format: 'json',
      gzip: true,
      concurrency: 3,
    });
    expect(sink.limits?.concurrency).toBe(3);
    await Promise.all([1, 2, 3].map((n) => send([{ n }])));
    expect(collector.accepted().sort()).toEqual(['[{"n":1}]', '[{"n":2}]', '[{"n":3}]']);
  });
});

describe('a collector that fails to answer', () => {
  test('is retried while it is down, and reached once it is up', async () => {
    const port = await freePort();
    const { send } = await openHttpSink({ url: `http://127.0.0.1:${port}` });
    expect(await send()).toEqual({ kind: 'retry', reason: expect.stringContaining('ECONNREFUSED') });
    await startCollector(undefined, { port });
    expect(await send()).toEqual(DELIVERED);
  });

  test.each(['reset', 'hang'] as const)('is retried after a %s', async (fault) => {
    const collector = await startCollector(() => fault);
    const { send } = await openHttpSink({ url: collector.url, timeout: '200ms' });
    expect((await send()).kind).toBe('retry');
    collector.respond = () => 200;
    await until(async () => (await send()).kind === 'delivered');
  });

  test('is asked once more at once if the connection was an old one', async () => {
    const replies = [200, 'reset', 200, 'reset', 'reset'] as const;
    const { url, requests } = await startCollector((_, index) => replies[index]);
    const { send } = await openHttpSink({ url });
    const kinds = [await send(), await send(), await send()].map(({ kind }) => kind);
    expect(kinds).toEqual(['delivered', 'delivered', 'retry']);
    expect(requests).toHaveLength(replies.length);
  });

  test('cannot outlast the deadline by trickling', async () => {
    const url = await startServer((_, response) => {
      const trickle = setInterval(() => response.write('.'), 10);
      response.on('close', () => clearInterval(trickle));
    });
    const { send } = await openHttpSink({ url, timeout: '200ms' });
    expect(reasonOf(await send())).toMatch(/no whole answer within 200ms/);
  });

  test('is left as soon as the pipeline stops', async () => {
    const { url, requests } = await startCollector(() => 'hang');
    const { sink } = await openHttpSink({ url, timeout: '1h' });
    const stop = new AbortController();
    const outcome = sink.deliver(batchOf(RECORDS), stop.signal);
    await until(() => requests.length === 1);
    stop.abort();
    expect(await outcome).toMatchObject({ kind: 'retry' });
  });

  test('gets smaller batches if it hangs up, and a large lone record waits aside but is kept', async () => {
    const url = await startServer((request) => request.socket.resetAndDestroy());
    const { send } = await openHttpSink({ url });
    expect(await send([large(MiB), large(MiB)])).toMatchObject({ kind: 'retry', shrink: true });
    const kinds = [];
    for (let round = 0; round < 5; round++) kinds.push((await send([large(MiB)])).kind);
    expect(kinds).toEqual(['retry', 'retry', 'retry', 'retry', 'postponed']);
  });
});

describe('a collector that answers oddly', () => {
  test('is not read for ever', async () => {
    const url = await startServer((_, response) => {
      const flood = () => response.write('x'.repeat(MiB));
      response.writeHead(503).on('drain', flood);
      flood();
    });
    const reason = reasonOf(await (await openHttpSink({ url })).send());
    expect(reason).toMatch(/503 Service Unavailable: x{400}…$/);
  });

  test('gets the true body even if it says yes before reading it', async () => {
    const chunks: Buffer[] = [];
    let whole = false;
    const url = await startServer((request, response) => {
      request.on('data', (chunk) => chunks.push(chunk));
      request.on('end', () => {
        whole = true;
      });
      response.end();
    });
    const { sink } = await openHttpSink({ url });
    const batch = batchOf([large(24 * MiB)]);
    const original = Buffer.from(batch.bytes);
    expect(await sink.deliver(batch, new AbortController().signal)).toEqual(DELIVERED);
    batch.bytes.fill('?');
    await until(() => whole);
    expect(Buffer.concat(chunks).equals(original)).toBe(true);
  });
});

test("an app's fetch keeps Node's own dispatcher once a sink with a tunnel has loaded", async () => {
  const collector = await startCollector(() => 200);
  const app = appFolder({
    'topiclog.yaml': `queues:
  web: { bindings: ["#"], sinks: { web: { type: http, url: "${collector.url}" } } }
  idle: { sinks: { far: { type: http, url: "https://logs.invalid" } } }`,
  });
  const { stdout, stderr } = await app.run(`
    import { open } from 'topiclog';
    process.env.https_proxy = '${new URL(collector.url).origin}';
    const pipeline = await open();
    await pipeline.publish('a.b.c', 'published');
    await pipeline.close();
    const { Agent, getGlobalDispatcher } = await import('${pathToFileURL(ROOT)}/node_modules/undici/index.js');
    const { status } = await fetch('${collector.url}', { method: 'POST', body: '{}' });
    console.log(getGlobalDispatcher() instanceof Agent, status);`);
  expect({ stdout, stderr }).toEqual({ stdout: 'false 200\n', stderr: '' });
  expect(collector.requests).toHaveLength(2);
});

import { once } from 'node:events';
import { request } from 'node:https';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import startHttp from '../../../src/sources/http/index.js';
import { httpSourceOptions } from '../../../src/sources/http/options.js';
import { MiB } from '../../../src/support/units.js';
import { makeCertificates } from '../../support/certificates.js';
import { linesOf, ndjson, runCli, scratch, startDaemon, until } from '../../support/index.js';
import { cri } from '../framing/support.js';
import { closed, connectTo, daemonWith, portIn, sourceAlone } from '../listening.js';

const http = (options = {}) => sourceAlone(startHttp, httpSourceOptions, { type: 'http', ...options });

async function post({ port }: { port: number }, body: string | Buffer, headers = {}, path = '/logs') {
  const response = await fetch(`http://127.0.0.1:${port}${path}`, { method: 'POST', body, headers });
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    text: await response.text(),
  };
}

const AS_JSON = { 'content-type': 'application/json' };
const GZIP = { 'content-encoding': 'gzip' };
const RECORDS = [{ msg: 'a' }, { msg: 'é]},{', list: [1, {}] }];
const NDJSON = ndjson(RECORDS);

describe('in the daemon', () => {
  test('what was answered 204 survives kill -9', async () => {
    const daemon = await daemonWith({ type: 'http' });
    const line = '{"id": 9007199254740993}';
    expect((await post(daemon, line)).status).toBe(204);
    await daemon.stop('SIGKILL');
    await runCli(['run', '--once'], { cwd: daemon.cwd });
    expect(linesOf(daemon.cwd, 'out.log')).toEqual([line]);
  });

  test('the path gives the key, and logKey does not unless it is trusted', async () => {
    const daemon = await daemonWith({ type: 'http' });
    for (const path of ['/logs/core.error.important', '/logs/caf%C3%A9.%23%2F?x=1', '/logs/']) {
      await post(daemon, '{"system":"biz","logKey":"forged"}', {}, path);
    }
    expect(await daemon.keys(3)).toEqual(['core.error.important', 'café.#/', 'biz.info.common']);
  });

  test.each([{ format: 'ndjson' }, { format: 'json', gzip: true }])(
    'keys survive a hop from an http sink (%j)',
    async (sinkOptions) => {
      const aggregator = await daemonWith({ type: 'http', trustKey: true, token: 's3cret' });
      const up = {
        type: 'http',
        url: `http://127.0.0.1:${aggregator.port}/logs`,
        headers: { authorization: 'Bearer s3cret' },
        includeKey: true,
        ...sinkOptions,
      };
      const config = {
        sources: { in: { type: 'http', listen: 0 } },
        queues: { all: { bindings: ['#'], sinks: { up } } },
      };
      const edge = await startDaemon({ cwd: scratch({ 'topiclog.yaml': JSON.stringify(config) }) });
      await post({ port: portIn(edge.output.stderr) }, '{"system":"other"}', {}, '/logs/eu.core.audit.login');
      expect(await aggregator.records(1)).toMatchObject([{ system: 'other', logKey: 'eu.core.audit.login' }]);
    },
  );

  test('TLS', async () => {
    const cwd = scratch();
    const { ca } = makeCertificates(cwd);
    const daemon = await daemonWith({ type: 'http', tls: { cert: 'server.pem', key: 'server.key' } }, cwd);
    const sent = request(`https://127.0.0.1:${daemon.port}/logs`, { method: 'POST', ca }).end('{"a":1}');
    expect((await once(sent, 'response'))[0].statusCode).toBe(204);
    expect(await daemon.lines(1)).toEqual(['{"a":1}']);
  });
});

describe('a body', () => {
  test.each<[string, string | Buffer, object]>([
    ['of NDJSON', NDJSON, { 'content-type': 'application/x-ndjson' }],
    [
      "with curl's default type and no last newline",
      NDJSON.trim(),
      { 'content-type': 'application/x-www-form-urlencoded' },
    ],
    ['of NDJSON with a BOM, called JSON', `\ufeff${NDJSON}`, AS_JSON],
    ['of NDJSON that lost its newlines', NDJSON.replaceAll('\n', ''), {}],
    ['that is an array', JSON.stringify(RECORDS), AS_JSON],
    ['that is a pretty array', `\n${JSON.stringify(RECORDS, null, 2)}\n`, {}],
    ['of pretty objects', RECORDS.map((record) => JSON.stringify(record, null, 2)).join('\n'), AS_JSON],
    ['in UTF-16', Buffer.from(`\ufeff${JSON.stringify(RECORDS, null, 2)}`, 'utf16le'), AS_JSON],
    ['in gzip', gzipSync(NDJSON), GZIP],
    ['in deflate', deflateSync(NDJSON), { 'content-encoding': 'deflate' }],
    ['in br', brotliCompressSync(NDJSON), { 'content-encoding': 'br' }],
  ])('%s is read', async (_, body, headers) => {
    const source = await http();
    expect((await post(source, body, headers)).status).toBe(204);
    // trim takes off a BOM, as the pipeline would.
    expect(source.lines().map((line) => JSON.parse(line.trim()))).toEqual(RECORDS);
  });

  const many = Array.from({ length: 13_000 }, (_, n) => ({ n, pad: ']},{'.repeat(250) }));
  test.each([
    ['NDJSON', () => ndjson(many)],
    ['a pretty array', () => JSON.stringify(many, null, 1)],
    ['objects run together', () => ndjson(many).replaceAll('\n', '')],
  ])('of many megabytes of %s is read in pieces', async (_, make) => {
    const source = await http();
    expect((await post(source, gzipSync(make()), GZIP)).status).toBe(204);
    const lines = source.lines().map((line) => line.replaceAll(' ', ''));
    expect(`${lines.join('\n')}\n` === ndjson(many)).toBe(true);
  });

  test('of many megabytes is refused whole for a fault at its end', async () => {
    const source = await http({ maxRecord: '2MiB' });
    expect((await post(source, `${ndjson(many)}${'x'.repeat(3 * MiB)}`)).status).toBe(413);
    expect((await post(source, JSON.stringify(many, null, 1).slice(0, -1), AS_JSON)).status).toBe(400);
    expect(source.size()).toBe(0);
  });

  test('of text is lines, and an empty one is nothing', async () => {
    const source = await http();
    for (const body of ['[warn] one\ntwo', '', '[]']) expect((await post(source, body)).status).toBe(204);
    expect(source.lines()).toEqual(['[warn] one', 'two']);
  });

  test.each<[string, string | Buffer, object, number, string]>([
    ['is cut-off JSON', '{\n  "a": 1,\n', AS_JSON, 400, 'not a valid JSON object'],
    ['is a broken array', '[\n  {"a":1},\n]', {}, 400, 'not a valid JSON object'],
    ['is cut-off gzip', gzipSync(NDJSON).subarray(0, -9), GZIP, 400, 'cannot unpack'],
    ['is gzip but does not say so', gzipSync(NDJSON), {}, 415, 'Content-Encoding: gzip'],
    ['is zstd', NDJSON, { 'content-encoding': 'zstd' }, 415, 'may be gzip'],
    ['is a form upload', NDJSON, { 'content-type': 'multipart/form-data; boundary=x' }, 415, '--data-binary'],
    ['holds a record over maxRecord', `${NDJSON}"${'x'.repeat(2000)}"`, {}, 413, 'maxRecord'],
    ['is over maxBody', Buffer.alloc(8 * MiB, '{}\n'), {}, 413, 'maxBody'],
    ['unpacks to more than maxBody', gzipSync(Buffer.alloc(8 * MiB, '{}\n')), GZIP, 413, 'maxBody'],
  ])('that %s is refused whole', async (_, body, headers, status, cause) => {
    const source = await http({ maxRecord: '1KiB', maxBody: '1MiB' });
    expect(await post(source, body, headers)).toMatchObject({ status, text: expect.stringContaining(cause) });
    expect(source.lines()).toEqual([]);
  });

  test('whose sender hangs up halfway is not taken', async () => {
    const source = await http();
    const socket = await connectTo(source.port);
    await closed(socket.end('POST /logs HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{"a":1}\n'));
    await source.stop();
    expect(source.lines()).toEqual([]);
  });

  test('waits its turn when many large ones come at once', async () => {
    const source = await http();
    const body = Buffer.alloc(12 * MiB, '{"n":1}\n');
    const answers = await Promise.all(Array.from({ length: 8 }, () => post(source, body)));
    expect(answers.map(({ status }) => status)).toEqual(Array(8).fill(204));
    expect(source.size()).toBe(8 * body.length);
  });
});

describe('a request', () => {
  test.each([
    ['/', 404],
    ['/logsx', 404],
    ['/logs/core/error', 400],
    ['/logs/%E0', 400],
    [`/logs/${'k'.repeat(256)}`, 400],
  ])('to %s gets %i', async (path, status) => {
    expect((await post(await http(), NDJSON, {}, path)).status).toBe(status);
  });

  test('needs the token, which no message shows', async () => {
    const source = await http({ token: 's3cret' });
    const statuses = [];
    for (const authorization of ['', 'Bearer s3cre', 'bearer s3cret', `Basic ${btoa('any:s3cret')}`]) {
      statuses.push((await post(source, '{}', { authorization })).status);
    }
    expect([statuses, source.lines()]).toEqual([
      [401, 401, 204, 204],
      ['{}', '{}'],
    ]);
    expect(source.messages.join()).not.toContain('s3cre');
  });

  test('from a web page is refused unless its origin is listed', async () => {
    const source = await http({ origins: ['https://app.example/'] });
    expect((await post(source, '{"a":1}', { origin: 'https://other.example' })).status).toBe(403);
    const headers = { origin: 'https://app.example' };
    const preflight = await fetch(`http://127.0.0.1:${source.port}/logs`, { method: 'OPTIONS', headers });
    expect(preflight.headers.get('access-control-allow-origin')).toBe(headers.origin);
    expect((await post(source, '{"b":2}', headers)).status).toBe(204);
    expect(source.lines()).toEqual(['{"b":2}']);
  });

  test('keeps its converted records while others are converted beside it', async () => {
    const source = await http({ format: 'cri' });
    source.set({ busy: true });
    const senders = ['a', 'b'];
    const answers = Promise.all(senders.map((sender) => post(source, cri(`{"from":"${sender}"}`))));
    await until(() => source.waits() >= senders.length);
    source.set({ busy: false });
    await answers;
    expect(source.lines().sort()).toEqual(['{"from":"a"}', '{"from":"b"}']);
  });

  test('gets 503 while the spool is full', async () => {
    const source = await http();
    source.set({ full: true });
    expect(await post(source, NDJSON)).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
    expect(source.lines()).toEqual([]);
  });

  test('is answered only after the sync, also during a stop', async () => {
    const source = await http();
    source.set({ syncing: false });
    let status: number | undefined;
    void post(source, NDJSON).then((answer) => ({ status } = answer));
    await until(() => source.size() > 0);
    await post(source, '', {}, '/round-trip');
    expect(status).toBeUndefined();
    const stopped = source.stop();
    source.set({ syncing: true });
    await stopped;
    await until(() => expect(status).toBe(204));
  });

  test('that expects 100-continue is refused before its body is sent', async () => {
    const socket = await connectTo((await http({ token: 't' })).port);
    socket.write('POST /logs HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n');
    expect(String(await once(socket, 'data'))).toMatch(/^HTTP\/1.1 401/);
  });
});

test('off loopback the options demand a token', () => {
  const problem = (options: object) =>
    httpSourceOptions.safeParse({ type: 'http', ...options }).error?.issues[0].message;
  expect(problem({ listen: '0.0.0.0:8080' })).toContain('"token"');
  expect(problem({ listen: '0.0.0.0:8080', token: 't' })).toBeUndefined();
  expect(problem({ listen: 8080, origins: ['*'] })).toContain('expected an origin');
});

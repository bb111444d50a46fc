// OTLP and Loki's push on the http source, and protocols that come to the wrong place.
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { compress } from 'snappyjs';
import { describe, expect, test } from 'vitest';
import startHttp from '../../../src/sources/http/index.js';
import { httpSourceOptions } from '../../../src/sources/http/options.js';
import loki from '../../../src/sources/http/protocols/loki.js';
import { parseLabels } from '../../../src/sources/http/protocols/loki-labels.js';
import otlp from '../../../src/sources/http/protocols/otlp.js';
import { type Protocol, RequestEvents } from '../../../src/sources/http/protocols/protocol.js';
import { until } from '../../support/index.js';
import { daemonWith, send, sourceAlone } from '../listening.js';
import { anyValue, encode, otlpProtobuf, otlpRequest, pairs, statusIn } from './protobuf.js';

const [OTLP, LOKI] = ['/v1/logs', '/loki/api/v1/push'];
const NANOS = '1772600767123456789';
const TIME = '2026-03-04T05:06:07.123456789Z';

function post(port: number, path: string, body: object | string, headers = {}) {
  const isBinary = Buffer.isBuffer(body);
  return fetch(`http://127.0.0.1:${port}${path}`, {
    method: 'POST',
    body: isBinary || typeof body === 'string' ? body : JSON.stringify(body, null, 1),
    headers: { 'content-type': isBinary ? 'application/x-protobuf' : 'application/json', ...headers },
  });
}

const ENCODINGS = { JSON: (request: object) => request, protobuf: otlpProtobuf };
const lokiProtobuf = (streams: object[]) => Buffer.from(compress(encode('Push', { streams })));
const alone = (options = {}) => sourceAlone(startHttp, httpSourceOptions, { type: 'http', ...options });

function eventsIn(protocol: Protocol, body: Buffer, isJson: boolean) {
  const events = new RequestEvents({ maxBody: 1e7, maxRecord: 1e7 }).read(protocol, body, isJson);
  return events.inputs.flatMap(({ bytes, messages = [] }) =>
    messages.map(({ start, end, header }) => ({
      line: bytes.toString('utf8', start, end),
      fields: JSON.parse(`{${header?.fields}}`),
    })),
  );
}

describe.each(Object.entries(ENCODINGS))('OTLP in %s', (name, encoded) => {
  test('each log record becomes a record with its own time, level, system, attributes and ids', async () => {
    const daemon = await daemonWith({ type: 'http' });
    const [traceId, spanId] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
    const attributes = [
      ...pairs({ type: 'important', service: 'stripe', time: 35, user: { id: 7 } }),
      { key: 'order', value: { intValue: '-9007199254740993' } },
      { key: 'ratio', value: { doubleValue: 'NaN' } },
    ];
    const at = { timeUnixNano: NANOS };
    const request = otlpRequest([
      {
        ...at,
        severityNumber: 17,
        body: anyValue('INFO said "no"\n  at pay\n'),
        attributes,
        traceId,
        spanId,
      },
      { observedTimeUnixNano: '1772600767500000000', severityText: 'Warning', traceId: '0'.repeat(32) },
      { ...at, severityNumber: 9, body: anyValue('{\n "level": 60, "msg": "own"\n}') },
      { ...at, severityNumber: 8, body: anyValue({ message: 'a map', system: 'db' }) },
      { ...at, body: anyValue([1, null]) },
      { ...at, body: anyValue('[ERROR] shown') },
    ]);
    Object.assign(request.resourceLogs[0].scopeLogs[0], { scope: { name: 'pay' } });
    const response = await post(daemon.port, OTLP, encoded(request));
    expect([response.status, await response.text()]).toEqual([200, name === 'JSON' ? '{}\n' : '']);
    expect(response.headers.get('content-type')).toMatch(name.toLowerCase());

    const shared = {
      time: TIME,
      system: 'shop',
      resource: { 'service.name': 'shop' },
      scope: { name: 'pay' },
    };
    expect(await daemon.records(6)).toEqual([
      {
        ...shared,
        ...{ logKey: 'shop.error.important', level: 'error', msg: 'INFO said "no"\n  at pay' },
        ...{ type: 'important', service: 'stripe', 'event.time': 35, user: { id: 7 }, ratio: 'NaN' },
        ...{ order: expect.any(Number), trace_id: traceId, span_id: spanId },
      },
      { ...shared, logKey: 'shop.warn.common', time: '2026-03-04T05:06:07.500Z', level: 'Warning' },
      { ...shared, logKey: 'shop.fatal.common', level: 60, msg: 'own' },
      { ...shared, logKey: 'db.debug.common', system: 'db', level: 'debug', message: 'a map' },
      { ...shared, logKey: 'shop.info.common', msg: [1, null] },
      { ...shared, logKey: 'shop.error.common', level: 'error', msg: '[ERROR] shown' },
    ]);
    expect((await daemon.lines(1))[0]).toContain('"order":-9007199254740993');
  });

  const bytesOf = (request: object) =>
    name === 'JSON' ? Buffer.from(JSON.stringify(request, null, 1)) : otlpProtobuf(request);

  test('any attributes come back as the JSON that they stand for', () => {
    const fields = fc.dictionary(fc.string({ unit: 'grapheme' }), fc.jsonValue({ stringUnit: 'grapheme' }));
    fc.assert(
      fc.property(fields, (given) => {
        const plain = JSON.parse(JSON.stringify(given));
        const body = bytesOf(otlpRequest([{ attributes: pairs(plain) }], {}));
        expect(eventsIn(otlp, body, name === 'JSON')).toEqual([{ line: '{}', fields: plain }]);
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  test('a damaged body is refused, or gives valid fields', () => {
    const good = bytesOf(
      otlpRequest([{ timeUnixNano: NANOS, attributes: pairs({ a: [1.5, { b: 'c' }], d: true }) }]),
    );
    fc.assert(
      fc.property(fc.nat(good.length - 1), fc.nat(255), fc.boolean(), (at, byte, isCut) => {
        const body = Buffer.from(isCut ? good.subarray(0, at) : good);
        body[at] = byte;
        try {
          eventsIn(otlp, body, name === 'JSON');
        } catch (error) {
          expect(error).toMatchObject({ status: 400, message: expect.stringContaining('not an OTLP') });
        }
      }),
      { seed: 1, numRuns: 1500 },
    );
  });

  test('a refusal is a Status in the same encoding, and nothing of the request is stored', async () => {
    const source = await alone({ token: 's3cret', maxBody: '1MiB', maxRecord: '64KiB' });
    const headers = { authorization: 'Bearer s3cret' };
    const refusal = async (request: object, given: object = headers) => {
      const response = await post(source.port, OTLP, encoded(request), given);
      const status = name === 'JSON' ? await response.json() : statusIn(await response.arrayBuffer());
      return [response.status, status.code, status.message, response.headers.get('retry-after')];
    };
    const good = { body: anyValue('good') };
    expect(await refusal(otlpRequest([good]), {})).toEqual([401, 16, expect.stringContaining('token'), null]);
    const long = otlpRequest([good, { body: anyValue('x'.repeat(70_000)) }]);
    expect(await refusal(long)).toEqual([413, 8, expect.stringContaining('maxRecord'), null]);
    const repeated = otlpRequest(Array(100).fill(good), { blob: 'x'.repeat(50_000) });
    expect(await refusal(repeated)).toEqual([413, 8, expect.stringContaining('maxBody'), null]);
    source.set({ full: true });
    expect(await refusal(otlpRequest([good]))).toEqual([503, 14, 'the spool is full', '1']);
    expect(source.size()).toBe(0);
  });
});

test('OTLP is answered only after the sync, also when gzipped and with its fields in another order', async () => {
  const source = await alone();
  source.set({ syncing: false });
  const attributes = [{ value: { string_value: 'v' }, key: 'k' }];
  const body = JSON.stringify({
    resource_logs: [{ scopeLogs: [{ logRecords: [{ body: anyValue('one') }] }], resource: { attributes } }],
  });
  expect(eventsIn(otlp, Buffer.from(body), true)).toEqual([
    { line: 'one', fields: { resource: { k: 'v' } } },
  ]);
  let status: number | undefined;
  const headers = { 'content-type': 'application/json; charset=utf-8', 'content-encoding': 'gzip' };
  void post(source.port, OTLP, gzipSync(body), headers).then((response) => (status = response.status));
  await until(() => source.size() > 0);
  await post(source.port, '/', '');
  expect(status).toBeUndefined();
  source.set({ syncing: true });
  await until(() => status === 200);
});

test('a value that is nested too deeply is refused', () => {
  const deep = `${'{"arrayValue":{"values":['.repeat(5000)}${']}}'.repeat(5000)}`;
  const body = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":${deep}}]}]}]}`;
  expect(() => eventsIn(otlp, Buffer.from(body), true)).toThrow('more than 100 levels deep');
});

test('attributes or a body that outgrow maxRecord are refused before the rest is read', () => {
  const long = { arrayValue: { values: [...Array(1000).fill(anyValue('x'.repeat(100))), 'no value'] } };
  for (const record of [{ attributes: [{ key: 'k', value: long }] }, { body: long }]) {
    const body = Buffer.from(JSON.stringify(otlpRequest([record])));
    const events = new RequestEvents({ maxBody: 1e7, maxRecord: 1000 });
    expect(() => events.read(otlp, body, true)).toThrow('over maxRecord');
  }
});

test('of a field that is repeated, the last value counts', () => {
  const record = Array.from({ length: 1000 }, (_, n) => `"eventName":"e${n}"`).join();
  const body = Buffer.from(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{${record}}]}]}]}`);
  expect(eventsIn(otlp, body, true)).toEqual([{ line: '{}', fields: { event_name: 'e999' } }]);
});

test("a line's fields come before the labels, however many and long they are", async () => {
  const daemon = await daemonWith({ type: 'http' });
  const line = { ...Array(100).fill(1), env: 'own' };
  const stream = { env: 'label', long: '1'.repeat(200_000) };
  await post(daemon.port, LOKI, { streams: [{ stream, values: [[NANOS, JSON.stringify(line)]] }] });
  expect(await daemon.records(1)).toEqual([{ ...stream, ...line, time: TIME, logKey: 'app.info.common' }]);
});

test("Loki's entries become records, from JSON and from protobuf", async () => {
  const daemon = await daemonWith({ type: 'http' });
  const lines = ['{"level":50,"time":1772600000000,"app":"own","msg":"json"}', 'plain "text"', ''];
  const stream = { job: 'web/api', level: 'warning', path: 'C:\\logs' };
  const values = lines.map((line, index) => [NANOS, line, ...(index === 1 ? [{ trace_id: 'abc' }] : [])]);
  const entries = lines.map((line, index) => ({
    timestamp: { seconds: 1772600767, nanos: 123456789 },
    line,
    structuredMetadata: index === 1 ? [{ name: 'trace_id', value: 'abc' }] : [],
  }));
  const labels = '{job="web/api", level="warning", path="C:\\\\logs"}';
  expect((await post(daemon.port, LOKI, { streams: [{ values, stream }] })).status).toBe(204);
  const snappy = { 'content-encoding': 'snappy' };
  expect((await post(daemon.port, LOKI, lokiProtobuf([{ labels, entries }]), snappy)).status).toBe(204);

  const fields = { job: 'web/api', path: 'C:\\logs' };
  const unnamed = {
    ...fields,
    logKey: 'web/api.warn.common',
    system: 'web/api',
    level: 'warning',
    time: TIME,
  };
  const expected = [
    { ...fields, logKey: 'own.error.common', level: 50, time: 1772600000000, app: 'own', msg: 'json' },
    { ...unnamed, msg: 'plain "text"', trace_id: 'abc' },
    unnamed,
  ];
  expect(await daemon.records(6)).toEqual([...expected, ...expected]);
});

test("any of Loki's labels come back as they were quoted", () => {
  const labels = fc.array(fc.tuple(fc.stringMatching(/^[a-z_]\w*$/), fc.string({ unit: 'binary' })));
  fc.assert(
    fc.property(labels, (given) => {
      const text = `{${given.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(', ')}}`;
      expect([...parseLabels(text)]).toEqual(given);
    }),
    { seed: 1, numRuns: 300 },
  );
  expect([...parseLabels('{"a.b"="\\x01\\U0001f600\\a",}')]).toEqual([['a.b', '\x01😀\x07']]);
  for (const bad of ['app="a"', '{app=a}', '{app="a}', '{app="a" x}'])
    expect(() => [...parseLabels(bad)]).toThrow('labels are not like');
});

test('a snappy block that is cut or damaged never gives the bytes of an earlier one', () => {
  const push = (line: string) => lokiProtobuf([{ labels: '{a="b"}', entries: [{ line }] }]);
  const second = push(`${'mine '.repeat(40)}and the end of it`);
  for (let length = 1; length < second.length; length++) {
    eventsIn(loki, push('earlier '.repeat(40)), false);
    expect(() => eventsIn(loki, second.subarray(0, length), false)).toThrow('not a snappy block');
  }
});

test.each([
  [LOKI, { level: 30 }, 400, 'plain records go to /logs'],
  [
    LOKI,
    { streams: [{ stream: {}, values: [['now', 'x']] }] },
    400,
    'no ["<nanoseconds>", "<line>"] at byte',
  ],
  [LOKI, Buffer.from('{"streams":[]}'), 400, 'Content-Type is not application/json'],
  [LOKI, Buffer.from(compress(Buffer.alloc(2_000_000))), 413, 'maxBody'],
  [LOKI, { streams: [{ stream: { ...Array(1001).fill('a') }, values: [] }] }, 413, 'over 1000 labels'],
  [LOKI, lokiProtobuf([{ labels: `{a="${'\\a'.repeat(200_000)}"}` }]), 413, '1 MiB of them'],
  [OTLP, { level: 30 }, 400, 'plain records go to /logs'],
  ['/logs', otlpRequest([{}]), 400, 'speaks OTLP'],
  ['/logs', otlpProtobuf(otlpRequest([{}])), 415, 'OTLP at /v1/logs'],
  ['/logs/v1/logs', otlpRequest([{}]), 400, 'speaks OTLP'],
  ['/v1/traces', {}, 400, 'only logs'],
  ['/logs', { streams: [{ stream: {}, values: [] }] }, 400, "speaks Loki's push"],
  ['/logs', '{"index":{"_index":"a"}}\n{"msg":"b"}\n', 400, 'speaks Elasticsearch bulk'],
  ['/logs/_bulk', '{}', 400, 'speaks Elasticsearch bulk'],
  ['/logs', '{"time":1,"event":{"a":1},"sourcetype":"x"}', 400, 'speaks Splunk HEC'],
  ['/services/collector/event/1.0', { event: 'a' }, 400, 'speaks Splunk HEC'],
])('at %s, a wrong body is refused with its cause (%#)', async (path, body, status, cause) => {
  const source = await alone({ maxBody: '1MiB' });
  const response = await post(source.port, path, body);
  expect([response.status, await response.text(), source.size()]).toEqual([
    status,
    expect.stringContaining(cause),
    0,
  ]);
});

test('records that only resemble an envelope are taken', async () => {
  const source = await alone();
  const lines = ['{"event":"login","host":"a"}', '{"index":{"size":3}}', '{"streams":[{"stream":"stdout"}]}'];
  for (const line of lines) await post(source.port, '/logs', `${line}\n${line}\n`);
  expect(source.lines()).toEqual(lines.flatMap((line) => [line, line]));
  expect((await post(source.port, '/logs/a._bulk', lines[0])).status).toBe(204);
});

test.each([
  ['gRPC', 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'],
  ["Fluent's forward", Buffer.from('\x93\xa3app\xce\x69\0\0\0\x80', 'latin1')],
])('a client that speaks %s is named', async (name, bytes) => {
  const source = await alone();
  await send(source.port, bytes);
  await until(() => source.messages.some((message) => message.includes(`it speaks ${name}`)));
});

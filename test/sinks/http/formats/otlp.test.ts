// Every body here also passes through the official protobuf schema, which must keep all of it.
import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startCollector } from '../../../support/collector.js';
import { ACCEPTED_AT, type BatchOptions } from '../../batches.js';
import { kindsOf, openHttpSink } from '../open.js';
import { startOtlp } from './stand-ins.js';

const { ExportLogsServiceRequest: schema } = createRequire(import.meta.url)(
  '@opentelemetry/otlp-transformer/build/src/generated/root.js',
).opentelemetry.proto.collector.logs.v1;

function throughSchema(text: string) {
  // OTLP writes ids in hex, where protobuf's JSON has base64.
  const sent = JSON.parse(text, (name, value) =>
    /^(trace|span)Id$/.test(name) ? Buffer.from(value, 'hex').toString('base64') : value,
  );
  const wire = schema.encode(schema.fromObject(sent)).finish();
  const isEmptyList = (value: unknown) => Array.isArray(value) && value.length === 0;
  const tidy = (body: object) => JSON.stringify(body, (_, value) => (isEmptyList(value) ? undefined : value));
  expect(JSON.parse(tidy(schema.toObject(schema.decode(wire), { longs: String, bytes: String })))).toEqual(
    JSON.parse(tidy(sent)),
  );
  return JSON.parse(text).resourceLogs;
}

async function open(options = {}) {
  const collector = await startCollector(() => ({ status: 200, body: {} }));
  const { send } = await openHttpSink(
    { url: collector.origin, format: 'otlp', ...options },
    { levels: { audit: 35 } },
  );
  const resourcesOf = async (records: unknown[], batchOptions?: BatchOptions) => {
    await send(records, batchOptions);
    return throughSchema(collector.requests.at(-1)?.text ?? '');
  };
  const logOf = async (record: unknown, key?: string) =>
    (await resourcesOf([record], { key }))[0].scopeLogs[0].logRecords[0];
  const anyValueOf = async (json: string) => (await logOf(`{"v": ${json} }`)).attributes[1].value;
  return { collector, send, resourcesOf, logOf, anyValueOf };
}

const text = (key: string, stringValue: string) => ({ key, value: { stringValue } });

test('a record has its time, severity, body and attributes, under the resource of its system', async () => {
  const { collector, resourcesOf } = await open({ labels: { 'deployment.environment.name': 'prod' } });
  const record = { level: 'WARN', time: '2026-03-04T05:06:07.123456789Z', msg: 'slow', user: 'ann' };
  const [shop, core] = await resourcesOf([record, {}, {}], {
    key: ['shop.warn.common', 'core.info.common', 'shop.info.common'],
  });
  expect(collector.requests[0]).toMatchObject({
    path: '/v1/logs',
    headers: { 'content-type': 'application/json' },
  });
  expect(shop.resource.attributes).toEqual([
    text('service.name', 'shop'),
    text('deployment.environment.name', 'prod'),
  ]);
  expect(shop.scopeLogs[0].logRecords).toHaveLength(2);
  expect(shop.scopeLogs[0].logRecords[0]).toEqual({
    timeUnixNano: '1772600767123456789',
    observedTimeUnixNano: `${ACCEPTED_AT}000000`,
    severityNumber: 13,
    severityText: 'warn',
    body: { stringValue: 'slow' },
    attributes: [text('logKey', 'shop.warn.common'), text('user', 'ann')],
  });
  expect(core.scopeLogs[0].logRecords).toMatchObject([{ timeUnixNano: `${ACCEPTED_AT}000000` }]);
});

test('levels have their severity numbers', async () => {
  const { logOf } = await open();
  for (const [level, number] of Object.entries({
    trace: 1,
    debug: 5,
    info: 9,
    audit: 11,
    warn: 13,
    error: 17,
    fatal: 21,
    odd: 0,
  })) {
    expect(await logOf({ level }, `a.${level}.b`)).toMatchObject({
      severityText: level,
      severityNumber: number,
    });
  }
});

test('only well-formed trace and span ids are set, and attribute keys are unique', async () => {
  const { logOf } = await open();
  const [traceId, spanId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
  expect(await logOf({ trace_id: traceId, span: { id: spanId } })).toMatchObject({ traceId, spanId });
  const odd = await logOf(`{"traceId":"${'z'.repeat(32)}","spanId":"abc","spanId":"def","logKey":"own"}`);
  expect(Object.keys(odd)).not.toContain('traceId');
  expect(odd.attributes).toEqual([
    text('logKey', 'own'),
    text('traceId', 'z'.repeat(32)),
    text('spanId', 'def'),
  ]);
});

test.each([
  ['9007199254740993', { intValue: '9007199254740993' }],
  ['-9223372036854775808', { intValue: '-9223372036854775808' }],
  ['9223372036854775808', { stringValue: '9223372036854775808' }],
  ['1.5e3', { doubleValue: 1500 }],
  ['1e999', { stringValue: '1e999' }],
  ['[ true , null ]', { arrayValue: { values: [{ boolValue: true }, {}] } }],
])('%s becomes %j', async (json, value) => {
  expect(await (await open()).anyValueOf(json)).toEqual(value);
});

test('what is nested too deep for protobuf goes as text', async () => {
  const value = await (await open()).anyValueOf(`${'['.repeat(50_000)}"]"${']'.repeat(50_000)}`);
  expect(JSON.stringify(value)).toContain(
    `{"stringValue":"${'['.repeat(49_980)}\\"]\\"${']'.repeat(49_980)}"}`,
  );
});

test('any JSON value can be read back', async () => {
  const { anyValueOf } = await open();
  // biome-ignore lint/suspicious/noExplicitAny: it walks parsed JSON
  const read = ({ kvlistValue, arrayValue, intValue, ...scalar }: any): unknown => {
    if (kvlistValue)
      return Object.fromEntries(kvlistValue.values.map(({ key, value }: never) => [key, read(value)]));
    if (arrayValue) return arrayValue.values.map(read);
    return intValue ? Number(intValue) : (Object.values(scalar)[0] ?? null);
  };
  const readsBack = fc.asyncProperty(
    fc.json({ maxDepth: 4, stringUnit: 'grapheme' }),
    fc.constantFrom('', ' ', '\t'),
    async (json, blank) => {
      const spaced = JSON.stringify(JSON.parse(json), null, blank).replaceAll('\n', blank);
      // An integer past 64 bits is text on purpose.
      fc.pre(!/\d{19}/.test(spaced));
      expect(read(await anyValueOf(spaced))).toEqual(JSON.parse(spaced));
    },
  );
  await fc.assert(readsBack, { seed: 1, numRuns: 200 });
});

test.each([
  [200, { partialSuccess: {} }, 'delivered'],
  [200, { partialSuccess: { rejectedLogRecords: '0', errorMessage: 'a warning' } }, 'delivered'],
  [200, { partialSuccess: { rejectedLogRecords: '2', errorMessage: 'rate limited' } }, 'retry'],
  [500, { code: 13, message: 'Permanent error' }, 'refused'],
  [500, { code: 2, message: 'sending queue is full' }, 'retry'],
  [500, { message: 'Internal server error' }, 'retry'],
  [500, { code: 500, message: 'Internal server error' }, 'retry'],
  [400, { code: 3, message: 'http: request body too large' }, 'too-large'],
  [429, { code: 8, message: 'grpc: received message larger than max (5000000 vs. 4194304)' }, 'too-large'],
  [500, 'Unable to connect', 'retry'],
  [521, '', 'retry'],
  [400, {}, 'refused'],
  ...[401, 429, 502, 503, 504].map((status) => [status, {}, 'retry'] as const),
])('%i with %j is %s', async (status, body, kind) => {
  const { collector, send } = await open();
  collector.respond = () => ({ status, body });
  expect((await send([{}, {}])).kind).toBe(kind);
});

test('a rejection counts though its message is too long to read whole', async () => {
  const { collector, send } = await open();
  const partialSuccess = { rejectedLogRecords: 1, errorMessage: 'too old; '.repeat(20_000) };
  collector.respond = () => ({ status: 200, body: { partialSuccess } });
  expect(await send()).toMatchObject({
    outcomes: [{ kind: 'rejected', reason: expect.stringContaining('too old') }],
  });
});

test('whichever records a partial success concerns, exactly those are rejected', async () => {
  let bad: boolean[] = [];
  const { origin } = await startOtlp((n) => bad[n], 'too long');
  const { send } = await openHttpSink({ url: origin, format: 'otlp' });
  const isExact = fc.asyncProperty(fc.array(fc.boolean(), { maxLength: 20, size: 'max' }), async (flags) => {
    bad = [...flags, true];
    const outcome = await send(bad.map((_, n) => ({ n })));
    expect(kindsOf(outcome)).toEqual(bad.map((isBad) => (isBad ? 'rejected' : 'delivered')));
  });
  await fc.assert(isExact, { seed: 1, numRuns: 25 });
});

test('when a collector fills up in mid-batch, no record that it lacks counts as delivered', async () => {
  let room = 4;
  const { origin } = await startOtlp(() => room-- <= 0, '');
  const { send } = await openHttpSink({ url: origin, format: 'otlp' });
  const outcome = await send(Array.from({ length: 10 }, (_, n) => ({ n })));
  expect(kindsOf(outcome).slice(4)).toEqual(Array(6).fill('rejected'));
});

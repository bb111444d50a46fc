// Bodies are decoded by the official schema, and held against what the sink sends as JSON.
import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startCollector } from '../../../support/collector.js';
import { kindsOf, openHttpSink } from '../open.js';

const { ExportLogsServiceRequest: request, ExportLogsServiceResponse: response } = createRequire(
  import.meta.url,
)('@opentelemetry/otlp-transformer/build/src/generated/root.js').opentelemetry.proto.collector.logs.v1;
const headers = { 'content-type': 'application/x-protobuf' };

const plain = (message: object) => request.toObject(message, { longs: String, bytes: String, arrays: true });

test('protobuf holds the same as JSON', async () => {
  const collector = await startCollector(() => ({ status: 200, body: '' }));
  const [json, protobuf] = await Promise.all(
    ['json', 'protobuf'].map((encoding) => openHttpSink({ url: collector.origin, format: 'otlp', encoding })),
  );
  const compare = async (records: unknown[]) => {
    await json.send(records);
    expect(await protobuf.send(records)).toEqual({ kind: 'delivered' });
    const [asJson, asProtobuf] = collector.requests.splice(0);
    const sent = JSON.parse(asJson.text, (name, value) =>
      /^(trace|span)Id$/.test(name) ? Buffer.from(value, 'hex') : value,
    );
    expect(asProtobuf.headers).toMatchObject(headers);
    expect(plain(request.decode(asProtobuf.bytes))).toEqual(plain(request.fromObject(sent)));
  };
  await compare([
    '{"time":"2026-03-04T05:06:07.123456789Z","big":9223372036854775807,"low":-9007199254740993,"small":-1}',
    { trace_id: '4bf92f3577b34da6a3ce929d0e0e4736', span_id: '00f067aa0ba902b7', msg: 'é\n"'.repeat(10_000) },
  ]);
  const records = fc.array(fc.record({ v: fc.jsonValue({ stringUnit: 'grapheme' }) }), { minLength: 1 });
  await fc.assert(fc.asyncProperty(records, compare), { seed: 1, numRuns: 30 });
});

test('a partial success in protobuf finds its record, and a refusal gives its reason', async () => {
  const collector = await startCollector(({ text }) => {
    const partialSuccess = text.includes('bad')
      ? { rejectedLogRecords: 1, errorMessage: 'no good' }
      : undefined;
    return { status: 200, headers, body: response.encode({ partialSuccess }).finish() };
  });
  const { send } = await openHttpSink({ url: collector.origin, format: 'otlp', encoding: 'protobuf' });
  const outcome = await send([{ msg: 'one' }, { msg: 'bad' }, { msg: 'three' }]);
  expect(kindsOf(outcome)).toEqual(['delivered', 'rejected', 'delivered']);
  expect(JSON.stringify(outcome)).toContain('no good');

  collector.respond = () => ({ status: 500, headers, body: Buffer.from('\x08\x0d\x12\x05never') });
  expect(await send([{}])).toEqual({ kind: 'refused', reason: expect.stringContaining('never') });
});

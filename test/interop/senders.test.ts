// Real clients of OTLP, Loki and forward, as their users run them.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { EventTime, FluentClient } from '@fluent-org/logger';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { OTLPLogExporter as JsonExporter } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufExporter } from '@opentelemetry/exporter-logs-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { expect, test } from 'vitest';
import { daemonWith } from '../sources/listening.js';
import { ROOT } from '../support/index.js';

const run = promisify(execFile);
const TIME = '2026-03-04T05:06:07.123Z';
const TOKEN = 's3cret';
const hiding = { redact: ['password'] };

test.each([
  ['JSON', JsonExporter],
  ['protobuf', ProtobufExporter],
])("OpenTelemetry's SDK, in %s", async (_, Exporter) => {
  const daemon = await daemonWith({ type: 'http', token: TOKEN }, undefined, hiding);
  const url = `http://127.0.0.1:${daemon.port}/v1/logs`;
  const exporter = new Exporter({
    url,
    headers: { authorization: `Bearer ${TOKEN}` },
    compression: 'gzip' as never,
  });
  const provider = new LoggerProvider({
    resource: resourceFromAttributes({ 'service.name': 'shop' }),
    processors: [new BatchLogRecordProcessor(exporter)],
  });
  const [traceId, spanId] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
  const context = trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags: 1 });
  const logger = provider.getLogger('pay', '1.0');
  for (let n = 0; n < 1000; n++) {
    const attributes = { n, password: 'hunter2', tags: ['é', 'b'], price: 9.5 };
    logger.emit({ timestamp: new Date(TIME), severityNumber: 17, body: 'failed', attributes, context });
  }
  await provider.shutdown();
  const records = (await daemon.records(1000)).sort((a, b) => a.n - b.n);
  expect(records).toEqual(
    Array.from({ length: 1000 }, (_, n) => ({
      ...{ logKey: 'shop.error.common', time: TIME, level: 'error', msg: 'failed', system: 'shop' },
      ...{ n, password: '[Redacted]', tags: ['é', 'b'], price: 9.5, trace_id: traceId, span_id: spanId },
      ...{ resource: { 'service.name': 'shop' }, scope: { name: 'pay', version: '1.0' } },
    })),
  );
});

test('pino-loki', async () => {
  const daemon = await daemonWith({ type: 'http', token: TOKEN }, undefined, hiding);
  const host = `http://127.0.0.1:${daemon.port}`;
  const options = { host, labels: { application: 'shop' }, basicAuth: { username: 'any', password: TOKEN } };
  const app = `
    const log = require('pino')({ transport: { target: require.resolve('pino-loki'), options: ${JSON.stringify(options)} } });
    log.error({ password: 'hunter2', time: Date.parse('${TIME}') }, 'failed');
    log.info({ type: 'important' }, 'paid');`;
  expect((await run(process.execPath, ['-e', app], { cwd: ROOT })).stderr).toBe('');
  expect(await daemon.records(2)).toMatchObject([
    { logKey: 'shop.error.common', msg: 'failed', password: '[Redacted]', time: Date.parse(TIME) },
    { logKey: 'shop.info.important', msg: 'paid', application: 'shop' },
  ]);
});

test.each(['Message', 'Forward', 'PackedForward', 'CompressedPackedForward'] as const)(
  '@fluent-org/logger in %s mode, with acks and a shared key',
  async (eventMode) => {
    const daemon = await daemonWith({ type: 'forward', token: TOKEN }, undefined, hiding);
    const client = new FluentClient('shop', {
      socket: { host: '127.0.0.1', port: daemon.port },
      security: { clientHostname: 'h1', sharedKey: TOKEN },
      ack: { ackTimeout: 30_000 },
      eventMode,
    });
    const time = EventTime.fromDate(new Date(TIME));
    const numbers = Array.from({ length: 200 }, (_, n) => n);
    await Promise.all(
      numbers.map((n) => client.emit('pay', { n, level: 'warn', password: 'hunter2' }, time)),
    );
    await client.disconnect();
    const shared = { logKey: 'shop.warn.common', level: 'warn', system: 'shop', tag: 'shop.pay', time: TIME };
    expect(await daemon.records(200)).toEqual(numbers.map((n) => ({ ...shared, n, password: '[Redacted]' })));
  },
);

test("Python's fluent-logger", async () => {
  const daemon = await daemonWith({ type: 'forward' }, undefined, hiding);
  const app = `
import logging
from fluent import handler, sender
direct = sender.FluentSender('shop', host='127.0.0.1', port=${daemon.port}, nanosecond_precision=True)
assert direct.emit_with_time('pay', sender.EventTime(1772600767.5), {'level': 'error', 'password': 'hunter2'})
direct.close()
out = handler.FluentHandler('jobs', host='127.0.0.1', port=${daemon.port})
out.setFormatter(handler.FluentRecordFormatter({'levelname': '%(levelname)s'}))
logging.getLogger().addHandler(out)
logging.warning('é is slow')
out.close()`;
  // Debian's package is for Debian's Python.
  await run('/usr/bin/python3', ['-c', app]);
  expect(await daemon.records(2)).toMatchObject([
    { logKey: 'shop.error.common', password: '[Redacted]', time: '2026-03-04T05:06:07.500Z' },
    { logKey: 'jobs.warn.common', message: 'é is slow' },
  ]);
});

// Each logger's key, time and message, with no config.
import { Writable } from 'node:stream';
import bunyan from 'bunyan';
import pino from 'pino';
import { describe, expect, test } from 'vitest';
import winston from 'winston';
import { until } from '../support/index.js';
import { factsOf, keyOf } from './support.js';

const SECOND = '1772600767';

test.each([
  ['zap', '{"level":"warn","ts":1772600767.123,"logger":"shop.db","msg":"slow"}', 'shop_db.warn', '123'],
  ['logrus', '{"level":"warning","msg":"slow","time":"2026-03-04T05:06:07Z"}', 'app.warn', ''],
  [
    'slog',
    '{"time":"2026-03-04T05:06:07.123456789Z","level":"ERROR+4","msg":"slow"}',
    'app.error',
    '123456789',
  ],
  ['zerolog', '{"level":"panic","time":1772600767123456789,"message":"slow"}', 'app.fatal', '123456789'],
  [
    'structlog',
    '{"event":"slow","level":"critical","logger":"db","timestamp":1772600767.123456}',
    'db.fatal',
    '123456',
  ],
  [
    'python-json-logger',
    '{"timestamp": "2026-03-04T05:06:07.123+00:00", "levelno": 30, "levelname": "WARNING", "name": "shop.db", "message": "slow"}',
    'shop_db.warn',
    '123',
  ],
  [
    'logback',
    '{"@timestamp":"2026-03-04T06:06:07.123+01:00","message":"slow","logger_name":"com.Shop","level":"WARN","level_value":30000}',
    'com_Shop.warn',
    '123',
  ],
  [
    'Serilog',
    '{"@t":"2026-03-04T05:06:07.1230000Z","@mt":"slow","@l":"Verbose","SourceContext":"Shop.Db"}',
    'Shop_Db.trace',
    '123',
  ],
  ['Serilog at Information', '{"@t":"2026-03-04T05:06:07Z","@mt":"{What}","@m":"slow"}', 'app.info', ''],
  [
    'Monolog',
    '{"message":"slow","level":300,"level_name":"WARNING","datetime":"2026-03-04T05:06:07.123456+00:00"}',
    'app.warn',
    '123456',
  ],
  [
    'ECS, flat',
    '{"@timestamp":"2026-03-04T05:06:07.123Z","log.level":"warn","message":"slow","service.name":"shop","log":{"logger":"db"}}',
    'shop.warn',
    '123',
  ],
  [
    'ECS, nested',
    '{"@timestamp":"2026-03-04T05:06:07Z","log":{"level":"INFO","logger":"db"},"event":{"kind":"x"},"message":"slow"}',
    'db.info',
    '',
  ],
  [
    'Google Cloud',
    '{"severity":"ALERT","message":"slow","timestamp":{"seconds":1772600767,"nanos":5},"serviceContext":{"service":"shop"}}',
    'shop.fatal',
    '000000005',
  ],
  [
    'MongoDB',
    '{"t":{"$date":"2026-03-04T05:06:07.123+00:00"},"s":"F","c":"-","id":1,"msg":"slow"}',
    'app.fatal',
    '123',
  ],
  [
    'journalctl',
    '{"__REALTIME_TIMESTAMP":"1772600767123456","PRIORITY":"3","MESSAGE":"slow"}',
    'app.error',
    '123456',
  ],
  [
    'PostgreSQL',
    '{"timestamp":"2026-03-04 06:06:07.123 CET","error_severity":"LOG","message":"slow"}',
    'app.info',
    '123',
  ],
  [
    'Vault',
    '{"@level":"warn","@message":"slow","@timestamp":"2026-03-04T05:06:07.123456Z"}',
    'app.warn',
    '123456',
  ],
  ['nginx', '{"time_iso8601":"2026-03-04T05:06:07+00:00","status":"502","msg":"slow"}', 'app.error', ''],
  [
    'nginx, as PHP would copy it',
    '{"time_local":"04\\/Mar\\/2026:05:06:07 +0000","status":404,"msg":"slow"}',
    'app.warn',
    '',
  ],
  [
    'Envoy',
    '{"start_time":"2026-03-04T05:06:07.123Z","response_code":503,"response_flags":"UF","msg":"slow"}',
    'app.error',
    '123',
  ],
  [
    'GELF',
    '{"version":"1.1","short_message":"slow","timestamp":1772600767.123,"level":4}',
    'app.warn',
    '123',
  ],
  [
    'OpenTelemetry',
    '{"timeUnixNano":"1772600767123456789","severityNumber":17,"body":{"stringValue":"slow"}}',
    'app.error',
    '123456789',
  ],
  [
    'log4j 2',
    '{"instant":{"epochSecond":1772600767,"nanoOfSecond":5},"level":"WARN","message":"slow"}',
    'app.warn',
    '000000005',
  ],
  [
    'loguru',
    '{"text":"x","record":{"level":{"name":"ERROR","no":40},"message":"slow","time":{"timestamp":1772600767.5}}}',
    'app.error',
    '5',
  ],
  [
    'tracing',
    '{"timestamp":"2026-03-04T05:06:07.123456Z","level":"WARN","fields":{"message":"slow"}}',
    'app.warn',
    '123456',
  ],
  ['zap, in development', '{"L":"DPANIC","T":"2026-03-04T05:06:07.123Z","M":"slow"}', 'app.fatal', '123'],
])('%s', (_, line, words, fraction) => {
  const facts = factsOf(line);
  expect(keyOf(line)).toBe(`${words}.common`);
  expect(facts.level).toBe(line.includes('"@m"') ? undefined : words.split('.')[1]);
  expect(facts.nanos).toBe(BigInt(SECOND + fraction.padEnd(9, '0')));
  expect(facts.message).toBe('slow');
});

test.each([{ s: 'E' }, { status: 500 }, { PRIORITY: 'high' }, { L: 3 }])('%j shows no level', (record) =>
  expect([keyOf(record), factsOf(JSON.stringify(record)).level]).toEqual(['app.info.common', undefined]),
);

describe('the real', () => {
  const six = { trace: 'trace', debug: 'debug', info: 'info', warn: 'warn', error: 'error', fatal: 'fatal' };
  const npm = {
    silly: 'trace',
    debug: 'debug',
    verbose: 'debug',
    http: 'http',
    info: 'info',
    warn: 'warn',
    error: 'error',
  };
  const { combine, json, label, timestamp } = winston.format;
  const winstonTo = (stream: Writable, options: object) =>
    winston.createLogger({
      level: 'silly',
      transports: [new winston.transports.Stream({ stream })],
      ...options,
    });
  const labels = { level: (level: string) => ({ level }) };

  test.each<[string, (stream: Writable) => object, Record<string, string>]>([
    ['pino', (stream) => pino({ name: 'shop', level: 'trace' }, stream), six],
    [
      'pino with labels and ISO time',
      (stream) =>
        pino(
          { name: 'shop', level: 'trace', formatters: labels, timestamp: pino.stdTimeFunctions.isoTime },
          stream,
        ),
      six,
    ],
    [
      'pino child with epoch seconds',
      (stream) =>
        pino(
          { base: { system: 'core' }, level: 'trace', timestamp: pino.stdTimeFunctions.unixTime },
          stream,
        ).child({ system: 'shop' }),
      six,
    ],
    ['bunyan', (stream) => bunyan.createLogger({ name: 'shop', level: 'trace', stream }), six],
    [
      'winston',
      (stream) =>
        winstonTo(stream, { defaultMeta: { service: 'shop' }, format: combine(timestamp(), json()) }),
      npm,
    ],
    [
      'winston with a label',
      (stream) => winstonTo(stream, { format: combine(label({ label: 'shop' }), timestamp(), json()) }),
      npm,
    ],
  ])('%s', async (_, create, levels) => {
    const lines: string[] = [];
    const write = (chunk: Buffer, _: string, done: () => void) => {
      lines.push(chunk.toString().trimEnd());
      done();
    };
    const logger = create(new Writable({ write }));
    for (const method of Object.keys(levels)) logger[method]('said "hi"');
    await until(() => lines.length === Object.keys(levels).length);

    expect(lines.map((line) => keyOf(line))).toEqual(
      Object.values(levels).map((level) => `shop.${level}.common`),
    );
    expect(factsOf(lines[0])).toMatchObject({
      message: 'said "hi"',
      level: 'trace',
      ms: expect.closeTo(Date.now(), -6),
    });
  });
});

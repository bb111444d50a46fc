import fc from 'fast-check';
import { capture } from 'topiclog/testing';
import { ConfigError, TopiclogTransport } from 'topiclog/winston';
import { describe, expect, test } from 'vitest';
import winston from 'winston';

const { format, config: levelSets } = winston;
const { combine, json, printf, colorize, simple, errors } = format;
const config = { queues: { all: { bindings: ['#'], sinks: { out: { type: 'console' as const } } } } };
const time = expect.any(Number);

function setUp(logger: winston.LoggerOptions = {}, transport = {}) {
  const stream = capture({ config });
  const transports = [new TopiclogTransport({ stream, ...transport })];
  return {
    log: winston.createLogger({ transports, ...logger }),
    keys: () => stream.records().map(({ key }) => key),
    records: () => stream.records().map(({ record }) => record),
  };
}

const FORMATS = {
  'no format': undefined,
  'a format that writes nothing': format((info) => info)(),
  json: json(),
  'indented json': json({ space: 2 }),
  simple: simple(),
  prettyPrint: format.prettyPrint(),
  'the message alone': printf(({ message }) => String(message)),
  'colorize and simple': combine(colorize({ all: true }), simple()),
  'colorize and json': combine(colorize({ all: true }), json()),
  'json and colorize': combine(json(), colorize({ all: true })),
  errors: errors({ stack: true }),
  'errors and json': combine(errors({ stack: true }), json()),
};

describe.each(['logger', 'transport'])("as the %s's format", (place) => {
  const withFormat = (format: unknown) =>
    place === 'logger' ? setUp({ format } as never) : setUp({}, { format });

  test.each(Object.entries(FORMATS))('%s keeps the fields, and an error', (_, format) => {
    const { log, keys, records } = withFormat(format);
    const error = Object.assign(new Error('no stock'), { code: 'E1' });
    log.warn('slow', { ms: 5 });
    log.error('{"system":"other","level":"info"}');
    log.error(error);
    expect(keys()).toEqual(['app.warn.common', 'app.error.common', 'app.error.common']);
    const [plain, likeJson, failure] = records();
    expect(plain).toEqual({ time, level: 'warn', message: 'slow', ms: 5 });
    expect(likeJson.message).toBe('{"system":"other","level":"info"}');
    expect(failure).toEqual({
      time,
      level: 'error',
      message: 'no stock',
      code: 'E1',
      stack: expect.stringMatching(/^Error: no stock\n +at /),
    });
  });
});

test('the JSON of a format is the record, with what it hid or renamed', () => {
  const replacer = (name: string, value: unknown) => (name === 'token' ? undefined : value);
  const hiding = setUp({ format: json({ replacer }) });
  hiding.log.info('a', { token: 's3cret', err: Object.assign(new Error('b'), { token: 's3cret' }) });
  expect(hiding.records()).toMatchObject([{ message: 'a', err: { message: 'b' } }]);
  expect(JSON.stringify(hiding.records())).not.toContain('s3cret');

  const logstash = setUp({ format: combine(format.timestamp(), format.logstash()) });
  logstash.log.warn('a');
  expect(logstash.records()).toEqual([
    { '@message': 'a', '@timestamp': expect.any(String), '@fields': { level: 'warn' }, level: 'warn' },
  ]);
});

test('a record gains a time only if it has none', () => {
  const { log, records } = setUp({ format: combine(format.timestamp(), format.splat(), json()) });
  log.info('%d left', 3);
  expect(records()).toEqual([{ level: 'info', message: '3 left', timestamp: expect.any(String) }]);
});

test('errors among the fields keep their message, stack and cause', () => {
  const { log, records } = setUp();
  const error = new TypeError('no price', { cause: new Error('timed out') });
  log.error('failed', { err: error, job: { tries: [Object.freeze(new Error('frozen'))] } });
  log.error('failed:', error);
  log.child({ id: 1 }).error(error);
  log.error(new Error(''));
  log.log({ level: 'error', message: Object.assign(new Error('no stock'), { code: 'E1' }) as never });
  const stack = expect.stringMatching(/no price.*caused by: Error: timed out/s);
  expect(records()).toMatchObject([
    {
      err: { type: 'TypeError', message: 'no price: timed out', stack },
      job: { tries: [{ message: 'frozen' }] },
    },
    { message: 'failed: no price', stack: error.stack, cause: { message: 'timed out' } },
    { id: 1, message: 'no price', stack: error.stack, cause: { message: 'timed out' } },
    { message: '', stack: expect.stringContaining('Error') },
    { message: 'no stock', code: 'E1', stack: expect.stringContaining('no stock') },
  ]);
});

test.each([json(), printf(() => 'text')])('circular values and BigInts are written', (format) => {
  const { log, records } = setUp({ format });
  const user: Record<string, unknown> = { id: 2n ** 64n };
  user.self = user;
  log.info('a', { user });
  expect(records()).toMatchObject([{ user: { id: '18446744073709551616', self: '[Circular]' } }]);
});

test('a value that cannot be read costs the fields, but not the record or the next', () => {
  const { log, records } = setUp({ format: printf(() => 'text') });
  const bad = {
    toJSON() {
      throw new Error('detached');
    },
  };
  log.error('a', { bad });
  log.info('b');
  expect(records()).toEqual([
    { time, level: 'error', message: 'a', unreadable: 'detached' },
    { time, level: 'info', message: 'b' },
  ]);
});

test('any message and value make one record that holds them', () => {
  const { log, records } = setUp({ format: printf(({ message }) => `${message} `) });
  const text = fc.string({ unit: fc.constantFrom('{', '}', '"', '\\', '\n', '\r', 'a', ':', '\ud83d', 'é') });
  const logged = fc.sample(fc.tuple(text, fc.jsonValue()), { seed: 1, numRuns: 300 });
  for (const [message, value] of logged) log.log({ level: 'info', message, value });
  expect(records().map(({ message, value }) => [message, value])).toEqual(JSON.parse(JSON.stringify(logged)));
});

test.each([
  [levelSets.npm.levels, 'error warn info http debug debug trace'],
  [levelSets.syslog.levels, 'fatal fatal fatal error warn info info debug'],
  [{ Audit: 0, chatter: 1 }, 'audit chatter'],
])('the levels %j are keyed as %s', (levels, words) => {
  const names = Object.keys(levels);
  const { log, keys } = setUp({ levels, level: names.at(-1) });
  for (const name of names) log.log(name, 'a');
  expect(keys()).toEqual(words.split(' ').map((word) => `app.${word}.common`));
});

test("the transport's level and silent hold", () => {
  const [quiet, silent] = [setUp({}, { level: 'warn' }), setUp({}, { silent: true })];
  for (const { log } of [quiet, silent]) log.info('a').warn('b');
  expect([quiet.keys(), silent.keys()]).toEqual([['app.warn.common'], []]);
});

test("the system is the logger's, and of a call's fields only `system` changes it", () => {
  const systemsOf = (logger: winston.LoggerOptions) => {
    const { log, keys } = setUp(logger);
    log.info('a');
    log.info('a', { service: 'stripe', app: 'ios', name: 'A. Customer' });
    log.info({ message: 'a', name: 'A. Customer' });
    log.error(Object.assign(new Error('a'), { name: 'PriceError' }));
    log.child({ app: 'child' }).info('a', { name: 'A. Customer' });
    log.info('a', { system: 'given' });
    return keys().map((key) => key.split('.')[0]);
  };
  expect(systemsOf({})).toEqual(['app', 'app', 'app', 'app', 'child', 'given']);
  expect(systemsOf({ defaultMeta: { service: 'shop' } })).toEqual([...Array(5).fill('shop'), 'given']);
  expect(systemsOf({ defaultMeta: { name: 'shop' } })).toEqual([...Array(4).fill('shop'), 'child', 'given']);
  const labelled = combine(format.label({ label: 'shop' }), json());
  expect(systemsOf({ format: labelled })).toEqual([...Array(4).fill('shop'), 'child', 'given']);
});

test.each([
  [{}, 'app'],
  [{ defaultMeta: { app: 'shop' } }, 'shop'],
  [{ defaultMeta: { service: 'shop' } }, 'shop'],
])('a call with one object does not give the system of a logger with %j', (options, system) => {
  const { log, keys } = setUp(options);
  const { info } = log;
  info({ message: 'a', service: 'stripe' });
  log.info({ service: 'stripe', message: 'a' });
  log.log({ level: 'info', message: 'a', service: 'stripe' });
  log.log('info', { message: 'a', service: 'stripe' });
  log.info(Object.assign(new Error('a'), { service: 'stripe' }));
  log.child({ request: 1 }).info({ message: 'a', service: 'stripe' });
  expect(keys()).toEqual(Array(6).fill(`${system}.info.common`));
});

test.each([
  [{ config: 'missing.yaml' }, ConfigError],
  [{ confg: 'a.yaml' }, 'unknown option "confg"; did you mean "config"?'],
  ['topiclog.yaml', 'expected options'],
  [{ stream: process.stdout }, 'what destination() or capture() gives'],
  [{ stream: capture({ config }), system: 'shop' }, 'the option "system" goes to what makes the stream'],
])('bad options are refused (%#)', (options, error) => {
  expect(() => new TopiclogTransport(options as never)).toThrow(error);
});

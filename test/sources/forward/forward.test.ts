import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { connect } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { decodeMulti, ExtData, encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Extent } from '../../../src/sources/forward/extent.js';
import { ForwardFramer } from '../../../src/sources/forward/framer.js';
import startForward from '../../../src/sources/forward/index.js';
import { forwardSourceOptions } from '../../../src/sources/forward/options.js';
import startTcp from '../../../src/sources/tcp/index.js';
import { tcpSourceOptions } from '../../../src/sources/tcp/options.js';
import { makeCertificates } from '../../support/certificates.js';
import { scratch, until } from '../../support/index.js';
import { closed, connectTo, daemonWith, send, sourceAlone } from '../listening.js';

const SECONDS = 1772600767;
const TIME = '2026-03-04T05:06:07.000Z';
const EVENT_TIME = new ExtData(0, Buffer.from('69a7bdbf075bcd15', 'hex'));

const packed = (...values: unknown[]) =>
  Buffer.concat(values.map((value) => encode(value, { useBigInt64: true, maxDepth: 1000 })));
const alone = (options = {}) =>
  sourceAlone(startForward, forwardSourceOptions, { type: 'forward', ...options });
const numbered = (count: number, msg = '') => Array.from({ length: count }, (_, n) => [SECONDS, { n, msg }]);

async function client(port: number, ca?: string | Buffer) {
  const socket = ca ? connect({ port, host: '127.0.0.1', ca }) : await connectTo(port);
  const chunks: Buffer[] = [];
  socket.on('data', (chunk) => chunks.push(chunk));
  // biome-ignore lint/suspicious/noExplicitAny: answers have many shapes
  return { socket, answers: (): any[] => [...decodeMulti(Buffer.concat(chunks))] };
}

test('each mode gives records with their own time, level and system, and acks those that ask', async () => {
  const daemon = await daemonWith({ type: 'forward' });
  const { socket, answers } = await client(daemon.port);
  const entry = (n: number) => [SECONDS, { n }];
  socket.end(
    packed(
      ['shop.orders', EVENT_TIME, { level: 'error', id: 2n ** 63n, raw: Buffer.from('é') }],
      null,
      ['shop', [entry(1), [[SECONDS + 0.5, { a: 1 }], { n: 2, app: 'own' }], [[-1, {}], {}]], { chunk: 'a' }],
      ['shop', packed(entry(3), [SECONDS, 'text']), { chunk: 'b', size: 2 }],
      [
        'shop',
        Buffer.concat([4, 5].map((n) => gzipSync(packed(entry(n))))),
        { compressed: 'gzip', chunk: 'c' },
      ],
      ['shop', [], { chunk: 'd' }],
    ),
  );
  await closed(socket);
  expect(answers()).toEqual(['a', 'b', 'c', 'd'].map((ack) => ({ ack })));
  const shop = { logKey: 'shop.info.common', system: 'shop', tag: 'shop', time: TIME };
  expect(await daemon.records(7)).toEqual([
    {
      ...{ logKey: 'shop.error.common', system: 'shop', tag: 'shop.orders', level: 'error' },
      ...{ time: '2026-03-04T05:06:07.123456789Z', id: '9223372036854775808', raw: 'é' },
    },
    { ...shop, n: 1 },
    {
      logKey: 'own.info.common',
      app: 'own',
      tag: 'shop',
      n: 2,
      metadata: { a: 1 },
      time: '2026-03-04T05:06:07.500Z',
    },
    { ...shop, n: 3 },
    { ...shop, msg: 'text' },
    { ...shop, n: 4 },
    { ...shop, n: 5 },
  ]);
});

test("a Fluent Bit group's records keep its resource and scope, and their ids", async () => {
  const daemon = await daemonWith({ type: 'forward' });
  const { socket } = await client(daemon.port);
  const mark = (hex: string, body = {}) => [[new ExtData(0, Buffer.from(`${hex}00000000`, 'hex')), {}], body];
  const [resource, scope] = [{ 'service.name': 'shop' }, { name: 'lib', version: '1' }];
  const start = (attributes: object) => mark('ffffffff', { resource: { attributes }, scope });
  const trace_id = '4bf92f3577b34da6a3ce929d0e0e4736';
  const entry = (log: string, metadata = {}) => [[SECONDS, metadata], { log }];
  const traced = entry('a', { otlp: { severity_number: 17, trace_id: Buffer.from(trace_id, 'hex') } });
  const unnamed = { 'service.name': 'unknown_service:node' };
  socket.end(
    packed(
      ['otel', [start(resource), traced, mark('fffffffe'), entry('b'), start(unnamed), entry('c')]],
      ['otel', [entry('d'), start({ big: 'x'.repeat(70_000) }), entry('e')]],
    ),
  );
  const plain = { logKey: 'otel.info.common', system: 'otel', tag: 'otel', time: TIME };
  expect(await daemon.records(5)).toEqual([
    {
      ...{ ...plain, logKey: 'shop.error.common', level: 'error', system: 'shop', msg: 'a', resource, scope },
      metadata: { otlp: { severity_number: 17, trace_id } },
    },
    { ...plain, msg: 'b' },
    { ...plain, msg: 'c', resource: unnamed, scope },
    { ...plain, msg: 'd' },
    { ...plain, msg: 'e' },
  ]);
});

test("Docker's lines are read as a file's are, and its pieces are joined, also inside a character", async () => {
  const daemon = await daemonWith({ type: 'forward', format: 'logfmt' });
  const fields = { container_id: '4f2a', container_name: '/web', source: 'stdout' };
  const docker = (log: string | Buffer, more = {}) => ['4f2a', SECONDS, { ...fields, log, ...more }];
  const piece = (log: Buffer, isLast: boolean) =>
    docker(log, {
      partial_message: 'true',
      partial_id: 'p',
      partial_ordinal: '1',
      partial_last: `${isLast}`,
    });
  const long = Buffer.from('{"level":40,"msg":"é"}');
  await send(
    daemon.port,
    packed(
      docker('{"level":50,"time":1772600000000,"source":"own"}'),
      piece(long.subarray(0, -3), false),
      docker('ERROR it broke\r', { source: 'stderr' }),
      piece(long.subarray(-3), true),
      docker('level=debug user=7'),
    ),
  );
  const web = { ...fields, tag: '4f2a', system: 'web', time: TIME };
  expect(await daemon.records(4)).toEqual([
    { ...web, logKey: 'web.error.common', level: 50, time: 1772600000000, source: 'own' },
    { ...web, logKey: 'web.error.common', level: 'error', msg: 'ERROR it broke', source: 'stderr' },
    { ...web, logKey: 'web.warn.common', level: 40, msg: 'é' },
    { ...web, logKey: 'web.debug.common', level: 'debug', user: expect.anything() },
  ]);
});

test('a chunk is acknowledged only after the sync, not while the spool is full, and also at a stop', async () => {
  const source = await alone();
  const { socket, answers } = await client(source.port);
  source.set({ full: true });
  socket.write(packed(['a', numbered(3), { chunk: 'one' }]));
  await until(() => source.waits() > 0);
  expect(source.size()).toBe(0);
  source.set({ full: false, syncing: false });
  await until(() => source.lines().length === 3);
  const stopped = source.stop();
  socket.write(packed(['a', numbered(1), { chunk: 'two' }]));
  await until(() => source.lines().length === 4);
  expect(answers()).toEqual([]);
  source.set({ syncing: true });
  await Promise.all([stopped, closed(socket)]);
  expect(answers()).toEqual([{ ack: 'one' }, { ack: 'two' }]);
});

test('a TLS sender that has finished writing still gets all its acks', async () => {
  const dir = scratch();
  const { ca } = makeCertificates(dir);
  const source = await alone({ tls: { cert: join(dir, 'server.pem'), key: join(dir, 'server.key') } });
  const { socket, answers } = await client(source.port, ca);
  const chunks = Array.from({ length: 30 }, (_, n) => `${n}`);
  source.set({ syncing: false });
  socket.end(packed(...chunks.map((chunk) => ['a', numbered(1, 'x'.repeat(50_000)), { chunk }])));
  await until(() => source.lines().length === chunks.length);
  await nextTurn();
  source.set({ syncing: true });
  await closed(socket);
  expect(answers()).toEqual(chunks.map((ack) => ({ ack })));
});

test('a large chunk is handed over in parts, and acknowledged after the last', async () => {
  const source = await alone();
  const { socket, answers } = await client(source.port);
  const entries = gzipSync(packed(...numbered(3000, 'x'.repeat(1000))));
  socket.write(packed(['a', entries, { compressed: 'gzip', chunk: 'all' }]));
  await until(() => answers().length > 0);
  expect(source.lines().map((line) => JSON.parse(line).n)).toEqual(numbered(3000).map((_, n) => n));
  expect(source.waits()).toBeGreaterThan(5);
});

test('senders that wait together do not all unpack their chunks at once, even if they have left', async () => {
  const source = await alone();
  const senders = [0, 1, 2, 3, 4];
  const entry = gzipSync(packed([SECONDS, { msg: 'x'.repeat(2 ** 20) }]));
  const entries = Buffer.concat(Array(12).fill(entry));
  source.set({ busy: true });
  for (const tag of senders)
    (await connectTo(source.port)).end(packed([`${tag}`, entries, { compressed: 'gzip', chunk: 'c' }]));
  await until(() => source.waits() === senders.length);
  source.set({ busy: false });
  await until(() => source.size() > 60 * 2 ** 20);
  const tags = source.lines().map((line) => Number(line.at(-3)));
  const firstEnd = Math.min(...senders.map((tag) => tags.lastIndexOf(tag)));
  expect(new Set(tags.slice(0, firstEnd)).size).toBeLessThanOrEqual(3);
});

test('a sender that never reads its acks is closed, with the cause', async () => {
  const source = await alone();
  const socket = (await connectTo(source.port)).pause();
  const message = packed(['a', [], { chunk: 'c'.repeat(500_000) }]);
  const write = () => socket.write(message, (error) => error || write());
  write();
  await until(() => source.messages.join().includes('does not read them'));
});

test.each([
  ['s3cret', true],
  ['wrong', false],
])('with a token, the shared key %s is answered with %s', async (key, isRight) => {
  const source = await alone({ token: 's3cret' });
  const { socket, answers } = await client(source.port);
  await until(() => answers().length > 0);
  const [, { nonce }] = answers()[0];
  const digest = (host: string) => createHash('sha512').update(`salt${host}${nonce}${key}`).digest('hex');
  socket.end(packed(['PING', 'h1', 'salt', digest('h1'), '', ''], ['a', SECONDS, { n: 1 }]));
  await closed(socket);
  const [name, result, , host, proof] = answers()[1];
  expect([name, result, proof]).toEqual(['PONG', isRight, isRight ? digest(host) : '']);
  expect(source.lines()).toHaveLength(Number(isRight));
});

test.each([
  [{ token: 's3cret' }, packed(['a', SECONDS, {}]), 'no handshake'],
  [{}, '{"msg":"json"}\n', 'need a source of type "tcp"'],
  [{}, 'POST /logs HTTP/1.1\r\nhost: a\r\n\r\n', 'it speaks HTTP'],
  [{}, packed([1, 2, 3]), 'does not start with a tag'],
  [{}, packed(['a', Buffer.alloc(9), { compressed: 'zstd' }]), 'not with gzip'],
  [{ maxBody: '1MiB' }, Buffer.from('\x92\xa1a\xc6\x10\0\0\0', 'latin1'), 'over maxBody'],
  [{ maxBody: '1MiB' }, packed(['a', gzipSync(Buffer.alloc(2e6)), { compressed: 'gzip' }]), 'over maxBody'],
])('a sender that cannot be served is closed, with the cause (%#)', async (options, bytes, cause) => {
  const source = await alone(options);
  const socket = await connectTo(source.port);
  socket.write(bytes);
  await closed(socket);
  expect([source.messages.join(), source.size()]).toEqual([expect.stringContaining(cause), 0]);
});

test('beyond loopback it needs a token, or to be told that it has none', () => {
  const isValid = (options: object) =>
    forwardSourceOptions.safeParse({ type: 'forward', listen: '0.0.0.0:24224', ...options }).success;
  expect([{}, { token: 'a' }, { anonymous: true }].map(isValid)).toEqual([false, true, true]);
});

test('a tcp source refuses it by name', async () => {
  const source = await sourceAlone(startTcp, tcpSourceOptions, { type: 'tcp' });
  for (const rest of [[SECONDS, {}], [EVENT_TIME, {}], [numbered(1)], [packed(...numbered(1))]])
    await send(source.port, packed(['app.web', ...rest]));
  expect([source.messages.join(), source.size()]).toEqual([expect.stringContaining("Fluent's forward"), 0]);
});

function framed(chunks: Buffer[], maxRecord = 1e6) {
  const socket = { write: () => true, writable: true, writableLength: 0, destroy() {} };
  const problems: string[] = [];
  const peer = { socket: socket as never, address: 'peer', complain: (text: string) => problems.push(text) };
  const framer = new ForwardFramer({ maxBody: 1e7, maxRecord }, peer);
  const inputs = [...chunks.map((chunk) => framer.push(chunk)), framer.end()];
  const records = inputs.flatMap(({ bytes }) => String(bytes).split('\n').slice(0, -1));
  const reasons = inputs.flatMap(({ oversized = [] }) => oversized.map(({ reason }) => reason));
  return { records: records.map((line) => JSON.parse(line)), reasons, problems };
}

test('an event that cannot be read becomes a dead letter, and its neighbours are kept', () => {
  const entry = (record: Buffer) => Buffer.concat([Buffer.of(0x92), packed(SECONDS), record]);
  const records = [
    packed({ n: 1 }),
    Buffer.concat([Buffer.alloc(200_000, 0x91), packed(0)]),
    Buffer.concat([Buffer.from('dd00100000', 'hex'), Buffer.alloc(2 ** 20, 0x90)]),
    packed({ odd: new ExtData(0x72, Buffer.of(1)) }),
    packed({ msg: 'x'.repeat(2000) }),
    packed({ n: 2 }),
  ];
  expect(framed([packed(['a', Buffer.concat(records.map(entry))])], 1000)).toEqual({
    records: [1, 2].map((n) => ({ n, tag: 'a' })),
    reasons: ['nested too deeply', 'over 1,000,000 values', 'extension', 'over maxRecord'].map((cause) =>
      expect.stringContaining(cause),
    ),
    problems: [],
  });
});

test('names sent as binary and values sent as undefined are read, and only pieces of Docker are joined', () => {
  const binary = Buffer.concat([Buffer.of(0x81), packed(Buffer.from('é'), [Buffer.from('x'.repeat(300))])]);
  const records = [
    binary,
    packed({ gone: new ExtData(0, Buffer.of(0)), n: 1 }),
    ...['{"n":2}', '{"n":3}'].map((log) => packed({ log, partial_id: 7 })),
  ];
  const entries = records.map((record) => Buffer.concat([Buffer.of(0x92), packed(SECONDS), record]));
  expect(framed([packed(['a', Buffer.concat(entries)])])).toEqual({
    records: [{ é: ['x'.repeat(300)], tag: 'a' }, { n: 1, tag: 'a' }, { n: 2 }, { n: 3 }],
    reasons: [],
    problems: [],
  });
});

test('any records come out the same, wherever the stream is cut', () => {
  const value = fc
    .jsonValue({ stringUnit: 'grapheme' })
    .filter((each) => !JSON.stringify(each).includes('__proto__'));
  fc.assert(
    fc.property(fc.array(value, { minLength: 1 }), fc.array(fc.nat()), (values, cuts) => {
      const records = values.map((each) => JSON.parse(JSON.stringify({ value: each, tag: 'a' })));
      const entries = records.map((record) => [EVENT_TIME, record]);
      const bytes = packed(['a', ...entries[0]], ['a', entries], ['a', packed(...entries), { chunk: 'c' }]);
      const ends = [...cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b), bytes.length];
      const chunks = ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
      expect(framed(chunks)).toEqual({
        records: [records[0], ...records, ...records],
        reasons: [],
        problems: [],
      });
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('each kind and width of value is measured to its last byte', () => {
  const sizes = [0, 1, 2, 3, 4, 8, 16, 32, 256, 65_536];
  const values = [
    ...[0, 200, 60_000, 4e9, 5e9, -1, -100, -30_000, -2e9, -5e9, 0.5, null, true, new Date(1)],
    ...sizes.flatMap((size) => [
      ...['x'.repeat(size), Buffer.alloc(size), new ExtData(1, Buffer.alloc(size)), Array(size).fill(1)],
      Object.fromEntries(Array.from({ length: size }, (_, n) => [n, n])),
    ]),
  ];
  for (const bytes of [
    ...values.map((value) => packed(value)),
    Buffer.from(encode(0.5, { forceFloat32: true })),
  ]) {
    expect(new Extent().measure(Buffer.concat([bytes, bytes]), 0)).toBe(bytes.length);
    expect(new Extent().advance(bytes.subarray(0, -1))).toBe(false);
  }
});

import { hostname } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { recordingReporter } from '../../../support/index.js';
import { DELIVERED, kindsOf, openHttpSink } from '../open.js';
import { startLoki } from './loki-stand-in.js';

const time = Date.now();
const tooOld = time - 8 * 86_400_000;

async function open(options = {}, limits = {}) {
  const loki = await startLoki(limits);
  const { messages, report } = recordingReporter();
  return {
    loki,
    messages,
    ...(await openHttpSink({ url: loki.origin, format: 'loki', ...options }, { report })),
  };
}

test("each record is a line as it was, at its own time, in its key's stream", async () => {
  const { loki, send } = await open({ labels: { env: 'prod' } });
  const lines = [
    `{"time":${time},\t"n":9007199254740993,"msg":"a \\"b\\" \\\\ é"}`,
    `{"ts":${time}123456}`,
    `{"time":${time}}`,
  ];
  expect(
    await send(lines, { key: ['shop.warn.common', 'core.error.important', 'shop.warn.common'] }),
  ).toEqual(DELIVERED);
  const shop = {
    service_name: 'shop',
    system: 'shop',
    level: 'warn',
    type: 'common',
    env: 'prod',
    host: hostname(),
  };
  const core = {
    service_name: 'core',
    system: 'core',
    level: 'error',
    type: 'important',
    env: 'prod',
    host: hostname(),
  };
  expect(loki.stored).toEqual([
    { labels: core, nanos: `${time}123456`, line: lines[1] },
    { labels: shop, nanos: `${time}000000`, line: lines[0] },
    { labels: shop, nanos: `${time}000000`, line: lines[2] },
  ]);
});

test('a key that names no level takes the level of its record', async () => {
  const { loki, send } = await open();
  await send([{ time, level: 50 }, { time }], { key: 'orders.created' });
  expect(loki.stored.map(({ labels }) => labels.level).sort()).toEqual(['error', 'info']);
});

test('equal records are all stored, within their millisecond, and a repeated request adds none', async () => {
  const { loki, send } = await open();
  const twins = Array(3).fill({ time, msg: 'again' });
  for (const firstSequence of [0, 3, 0]) await send(twins, { firstSequence });
  expect(loki.stored.map(({ nanos }) => nanos.slice(0, -6))).toEqual(Array(6).fill(String(time)));
});

test('a replayed record has the time that it had, so Loki keeps it once', async () => {
  const { loki, send } = await open();
  const twins = Array(3).fill({ time, msg: 'again' });
  await send(twins);
  await send(twins, { firstSequence: 50, firstOriginal: 0 });
  expect(loki.stored).toHaveLength(3);
});

test('streams stay few however many keys there are', async () => {
  const { loki, send, messages } = await open();
  const records = Array.from({ length: 1500 }, (_, n) => ({ time, n }));
  await send(records, { key: records.map(({ n }) => `user${n}.info.common`) });
  expect(loki.stored).toHaveLength(1500);
  expect(new Set(loki.stored.map(({ labels }) => JSON.stringify(labels))).size).toBe(1001);
  expect(messages).toEqual([expect.stringContaining('_other')]);
});

test("a stream's host is the record's, or else this machine's", async () => {
  const { loki, send } = await open();
  for (const fields of [
    { hostname: 'a', host: 'x' },
    { host: { name: 'b' } },
    { hostname: '', host: 'c' },
    { hostname: 7 },
    { host: 'x'.repeat(3000) },
  ])
    await send([{ time, ...fields }]);
  expect(loki.stored.map(({ labels }) => labels.host)).toEqual(['a', 'b', 'c', hostname(), hostname()]);
});

test.each([
  [{ host: 'fixed' }, 'fixed'],
  [{ host: '' }, undefined],
  [Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`label${n}`, 'x'])), undefined],
])('the labels %j leave the host as %s', async (labels, host) => {
  const { loki, send } = await open({ labels });
  expect(await send([{ time, hostname: 'a' }])).toEqual(DELIVERED);
  expect(loki.stored[0].labels.host).toBe(host);
});

test('current records of known streams take one request', async () => {
  const { loki, send } = await open();
  const records = (n: number) => ['a', 'b', 'c'].map((host) => ({ time, host, n }));
  await send(records(0));
  expect(await send(records(1))).toEqual(DELIVERED);
  expect(loki.requests).toHaveLength(3 + 1);
  expect(loki.stored).toHaveLength(6);
});

test('a year of entries that are too old takes one request', async () => {
  const { loki, send } = await open();
  const records = Array.from({ length: 365 }, (_, days) => ({ time: tooOld - days * 86_400_000 }));
  expect(kindsOf(await send(records))).toEqual(records.map(() => 'rejected'));
  expect(loki.requests).toHaveLength(1);
});

test("a host's name does not pass for an error of Loki's", async () => {
  const { send } = await open();
  expect(kindsOf(await send([{ time: tooOld, host: 'ingestion blocked' }]))).toEqual(['rejected']);
});

test("of a sharded stream, whose count is one shard's, all before the named time are rejected", async () => {
  const { loki, send } = await open();
  const { respond } = loki;
  const cutoff = new Date(time - 60_000).toISOString().replace(/\.\d+/, '');
  const body = `entry too far behind, oldest acceptable timestamp is: ${cutoff}',\ntotal ignored: 1 out of 2 for stream: {__stream_shard__="1"}`;
  loki.respond = (request, index) => (index === 0 ? { status: 400, body } : respond(request, index));
  const records = [0, 90_000, 1, 80_000].map((age) => ({ time: time - age }));
  expect(kindsOf(await send(records))).toEqual(['delivered', 'rejected', 'delivered', 'rejected']);
  expect(loki.stored).toHaveLength(2);
});

test('a new stream past the limit waits, though a larger one beside it is taken', async () => {
  const { send } = await open({}, { maxStreams: 1 });
  await send([{ time, host: 'known' }]);
  expect(
    kindsOf(
      await send([
        { time, host: 'new' },
        { time, host: 'known', n: 1 },
      ]),
    ),
  ).toBe('retry');
});

test('a push that is larger than the burst is halved, and one within the rate waits', async () => {
  const { loki, send } = await open({}, { rateBytes: 1000, burstBytes: 1500 });
  const record = { time, msg: 'x'.repeat(400) };
  expect((await send(Array(4).fill(record))).kind).toBe('too-large');
  loki.limits.burstBytes = 0;
  expect((await send(Array(2).fill(record))).kind).toBe('retry');
});

test.each([{ blocked: true }, { enforcedLabels: ['env'] }])('%j holds the backlog', async (limits) => {
  const { send } = await open({}, limits);
  expect((await send([{ time }])).kind).toBe('retry');
});

test('a 400 in words that are not known may be a fault of the set-up', async () => {
  const { loki, send } = await open();
  loki.respond = () => ({ status: 400, body: 'no' });
  expect((await send()).kind).toBe('refused');
});

test('whatever the mix of hosts, times and lengths, the rejected records are those that Loki lacks', async () => {
  const { loki, send } = await open({}, { maxLineBytes: 200 });
  const record = fc.record({
    host: fc.constantFrom('a', 'b', 'c'),
    ageMs: fc.oneof(
      fc.integer({ min: -1500, max: 1500 }).map((ms) => 3_600_000 + ms),
      fc.integer({ min: -30, max: 300 }).map((minutes) => minutes * 60_000),
      fc.constantFrom(0, -86_400_000, time - tooOld),
    ),
    length: fc.constantFrom(0, 0, 0, 300),
  });
  let [run, n] = [0, 0];
  const batches = fc.array(fc.array(record, { minLength: 1, maxLength: 40, size: 'max' }), { maxLength: 4 });
  const isExact = fc.asyncProperty(batches, async (batches) => {
    run++;
    for (const batch of batches) {
      const firstSequence = n;
      const lines = batch.map(({ host, ageMs, length }) =>
        JSON.stringify({ n: n++, time: time - ageMs, host: host + run, msg: 'x'.repeat(length) }),
      );
      const kinds = kindsOf(await send(lines, { firstSequence }));
      const stored = new Set(loki.stored.map(({ line }) => line));
      expect(kinds === 'delivered' ? lines.map(() => kinds) : kinds).toEqual(
        lines.map((line) => (stored.has(line) ? 'delivered' : 'rejected')),
      );
    }
  });
  await fc.assert(isExact, { seed: 1, numRuns: 50 });
});

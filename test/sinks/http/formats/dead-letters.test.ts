// Through the real command: a dead letter is a record that the collector lacks, and it has every other.
import { describe, expect, test } from 'vitest';
import { startLoki } from './loki-stand-in.js';
import { lacking, pipelineTo, range, sorted } from './pipeline.js';
import { startDatadog, startElasticsearch, startOtlp, startSplunk } from './stand-ins.js';

const HOUR_MS = 3_600_000;
const now = Date.now();

describe('loki', () => {
  /** Records spread over the last 24 hours. */
  const day = (count: number, first = 0, fields: (n: number) => object = () => ({})) =>
    range(count).map((at) => ({
      n: first + at,
      time: now - Math.round(((count - at) * 24 * HOUR_MS) / count),
      ...fields(first + at),
    }));
  const levels = (n: number) => ({ level: [30, 40, 50][n % 3], msg: 'x'.repeat(150) });

  async function open(settings = {}) {
    const loki = await startLoki();
    const stored = () => loki.stored.map(({ line }) => JSON.parse(line).n);
    return { loki, stored, ...pipelineTo(loki.origin, { format: 'loki' }, settings) };
  }

  test('a host that returns after four hours loses nothing', async () => {
    const { run, stored, dead } = await open();
    await run({ 'a.log': [{ n: 0, time: now, hostname: 'a' }] });
    await run({ 'b.log': range(5000, 1).map((n) => ({ n, time: now - 4 * HOUR_MS + n * 2800, host: 'b' })) });
    expect(await dead()).toEqual([]);
    expect(sorted(stored())).toEqual(range(5001));
  });

  test("one long line in a day's is the one dead letter", async () => {
    const { loki, run, stored, dead } = await open();
    await run({ 'a.log': day(3001, 0, (n) => ({ msg: n === 1500 ? 'x'.repeat(270_000) : '' })) });
    expect(await dead()).toEqual([1500]);
    expect(lacking(3001, stored())).toEqual([1500]);
    expect(loki.requests.length).toBeLessThan(30);
  });

  test('of two files of one day in the same streams, the dead letters are what Loki lacks', async () => {
    const { loki, run, stored, dead } = await open();
    await run({ 'a.log': day(5000, 0, levels) });
    await run({ 'b.log': day(5000, 5000, levels) });
    const letters = await dead();
    expect(letters.length).toBeGreaterThan(4000);
    expect(letters).toEqual(lacking(10_000, stored()));
    expect(loki.requests.length).toBeLessThan(60);
  });

  test("with the manual's key, each file has its own streams, and all arrive", async () => {
    const { run, stored, dead } = await open({ key: { type: { fields: [], default: '{fileStem}' } } });
    await run({ 'a.log': day(5000, 0, levels), 'b.log': day(5000, 5000, levels) });
    expect(await dead()).toEqual([]);
    expect(sorted(stored())).toEqual(range(10_000));
  });

  test('answers that are lost make no dead letters', async () => {
    const { loki, run, stored, dead } = await open();
    const { respond } = loki;
    loki.respond = async (request, index) => {
      const reply = await respond(request, index);
      return index % 4 === 0 ? 504 : reply;
    };
    await run({ 'a.log': day(1000, 0, levels) });
    expect(await dead()).toEqual([]);
    expect(sorted(stored())).toEqual(range(1000));
  });
});

test('elasticsearch: a shard limit holds the records, and a failure store counts as a refusal', async () => {
  const cluster = await startElasticsearch({ failureStore: true, shardLimitedRequests: 2 });
  const { run, dead } = pipelineTo(cluster.origin, { format: 'elasticsearch' });
  await run({
    'a.log': range(100).map((n) => ({ n, level: n % 2 ? 'info' : 30, size: n % 40 === 39 ? 'large' : 1 })),
  });
  expect(await dead()).toEqual([39, 79]);
  expect(sorted(cluster.stored.map(({ n }) => Number(n)))).toEqual(lacking(100, [39, 79]));
});

test.each([
  ['too old', 1],
  ['invalid', 1500],
])('otlp: of a partial success that says "%s", only the rejected are dead', async (message, repeats) => {
  const bad = [3, 400, 401, 999];
  const collector = await startOtlp((n) => bad.includes(n), message);
  const { run, dead } = pipelineTo(collector.origin, { format: 'otlp' });
  await run({ 'a.log': range(1000).map((n) => ({ n, time: bad.includes(n) ? 1e12 : now })) });
  expect(await dead()).toEqual(bad);
  expect(lacking(1000, collector.stored)).toEqual(bad);
  expect(collector.stored.length - 996).toBeLessThanOrEqual(repeats);
  expect(collector.requests.length).toBeLessThan(40);
});

test('splunk: ten bad events are dead, and the others are indexed once', async () => {
  const splunk = await startSplunk(({ n }) => Number(n) % 100 === 50);
  const headers = { Authorization: 'Splunk the-token' };
  const { run, dead, status } = pipelineTo(splunk.origin, { format: 'splunk', headers });
  await run({ 'a.log': range(1000).map((n) => ({ n })) });
  const bad = range(10).map((tenth) => 100 * tenth + 50);
  expect(await dead()).toEqual(bad);
  expect(splunk.stored.map(({ event }) => (event as { n: number }).n)).toEqual(lacking(1000, bad));
  expect(await status()).toMatchObject({ delivered: 990 });
});

test('datadog: what it would drop or cut short is dead, and is not sent', async () => {
  const datadog = await startDatadog();
  const { run, dead } = pipelineTo(datadog.origin, {
    format: 'datadog',
    headers: { 'DD-API-KEY': 'the-key' },
  });
  const times = [now - 19 * HOUR_MS, now, now + 3 * HOUR_MS, now, now];
  await run({ 'a.log': times.map((time, n) => ({ n, time, msg: n === 3 ? 'x'.repeat(1.1e6) : '' })) });
  expect(await dead()).toEqual([0, 2, 3]);
  expect(datadog.stored.map(({ n }) => n)).toEqual([1, 4]);
});

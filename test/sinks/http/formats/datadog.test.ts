import { expect, test } from 'vitest';
import { DELIVERED, kindsOf, openHttpSink } from '../open.js';
import { startDatadog } from './stand-ins.js';

const time = Date.now();
const HOUR_MS = 3_600_000;

async function open(options = {}) {
  const datadog = await startDatadog();
  const headers = { 'DD-API-KEY': 'the-key' };
  return {
    datadog,
    ...(await openHttpSink({ url: datadog.origin, format: 'datadog', headers, ...options })),
  };
}

test("the reserved attributes are set from the record's time, level, system and message", async () => {
  const { datadog, send } = await open({ labels: { source: 'nodejs', env: 'prod', team: 'core' } });
  expect(
    await send([{ level: 60, time, hostname: 'h1', msg: 'down' }], { key: 'shop.fatal.common' }),
  ).toEqual(DELIVERED);
  expect(datadog.stored).toEqual([
    {
      timestamp: time,
      status: 'critical',
      service: 'shop',
      message: 'down',
      ddsource: 'nodejs',
      ddtags: 'env:prod,team:core',
      logKey: 'shop.fatal.common',
      level: 60,
      time,
      hostname: 'h1',
    },
  ]);
});

test("a record's own fields are not mistaken for reserved ones, and none is lost", async () => {
  const { datadog, send } = await open();
  await send([
    { time, msg: 'a', message: 'b', status: 404, timestamp: 'soon', service: { name: 'shop' } },
    { timestamp: new Date(time).toISOString(), message: 'c', service: 'shop.api', ddtags: 'own:tag' },
  ]);
  const common = { timestamp: time, status: 'warn', ddsource: 'topiclog', logKey: 'shop.warn.common' };
  expect(datadog.stored).toEqual([
    {
      ...common,
      time,
      message: 'a',
      message_string: 'b',
      status_number: 404,
      timestamp_string: 'soon',
      service: 'shop',
      service_object: { name: 'shop' },
    },
    { ...common, message: 'c', service: 'shop.api', ddtags: 'own:tag' },
  ]);
});

test('a status that is the only level a record has is kept', async () => {
  const { datadog, send } = await open();
  await send([
    { time, status: 'error' },
    { time, status: 'error', level: 40 },
    { time, status: 'shipped' },
  ]);
  expect(datadog.stored.map(({ status }) => status)).toEqual(['error', 'warn', 'warn']);
});

test('what Datadog would discard or cut short behind its 202 is kept as a dead letter', async () => {
  const { send } = await open();
  const outcome = await send([
    { time: time - 19 * HOUR_MS },
    { time },
    { time: time + 3 * HOUR_MS },
    { time, msg: 'x'.repeat(1.1e6) },
  ]);
  expect(kindsOf(outcome)).toEqual(['rejected', 'delivered', 'rejected', 'rejected']);
});

test('a full batch fits in a request', async () => {
  const { sink, send } = await open();
  const { records = 0, bytes = 0 } = sink.limits ?? {};
  const batch = Array(records).fill({ time, msg: 'x'.repeat(bytes / records - 32) });
  expect(await send(batch, { key: `${'s'.repeat(240)}.info.common` })).toEqual(DELIVERED);
});

test('a level that has no rank is info, and stays in the record', async () => {
  const { datadog, send } = await open();
  await send([{ time, level: 'audit' }], { key: 'shop.audit.common' });
  expect(datadog.stored).toMatchObject([{ status: 'info', level: 'audit' }]);
});

test('@timestamp, which Datadog reads first, stays only where it is the time in UTC', async () => {
  const { datadog, send } = await open();
  const iso = new Date(time).toISOString();
  await send([
    { '@timestamp': iso },
    { '@timestamp': time / 1000 },
    { time, '@timestamp': '2001-02-03T04:05:06Z' },
  ]);
  expect(datadog.stored).toMatchObject([
    { timestamp: time, '@timestamp': iso },
    { timestamp: time, '@timestamp_number': time / 1000 },
    { timestamp: time, '@timestamp_string': '2001-02-03T04:05:06Z' },
  ]);
});

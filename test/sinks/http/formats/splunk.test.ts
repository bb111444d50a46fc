import { expect, test } from 'vitest';
import { ACCEPTED_AT } from '../../batches.js';
import { DELIVERED, kindsOf, openHttpSink } from '../open.js';
import { startSplunk } from './stand-ins.js';

async function open(options = {}) {
  const splunk = await startSplunk();
  const headers = { Authorization: 'Splunk the-token' };
  return { splunk, ...(await openHttpSink({ url: splunk.origin, format: 'splunk', headers, ...options })) };
}

test('a record is the event, with its time in seconds, its host, system, key and level', async () => {
  const { splunk, send } = await open();
  const record = '{"time":1772600767003,"hostname":"h1","n":9007199254740993}';
  expect(await send([record])).toEqual(DELIVERED);
  expect(splunk.requests[0].text).toBe(
    `{"time":1772600767.003,"host":"h1","source":"shop","fields":{"logKey":"shop.warn.common","severity":"warn"},"event":${record}}\n`,
  );
});

test('labels set the envelope where they name a part of it, and are indexed fields otherwise', async () => {
  const { splunk, send } = await open({
    index: 'apps',
    labels: { host: 'web', sourcetype: '_json', env: 'prod' },
  });
  await send([{ hostname: 'h1' }]);
  expect(splunk.stored).toMatchObject([
    { time: ACCEPTED_AT / 1000, index: 'apps', host: 'web', sourcetype: '_json', fields: { env: 'prod' } },
  ]);
});

test('an empty record, and a hostname that is no text, are taken', async () => {
  const { splunk, send } = await open();
  expect(await send([' { } ', { hostname: { name: 'h1' } }])).toEqual(DELIVERED);
  expect(splunk.stored).toHaveLength(2);
});

test('a wrong index holds the backlog, though Splunk blames an event', async () => {
  const { send } = await open({ index: 'nowhere' });
  expect(await send()).toEqual({ kind: 'retry', reason: expect.stringContaining('Incorrect index') });
});

test.each([
  [400, { code: 6, 'invalid-event-number': 1 }, ['delivered', 'rejected', 'delivered']],
  [400, { code: 7, 'invalid-event-number': 1 }, 'retry'],
  [503, { code: 9, 'invalid-event-number': 2 }, ['delivered', 'retry', 'retry']],
  [400, { code: 6, 'invalid-event-number': 3 }, 'refused'],
  [400, { code: 6 }, 'refused'],
  [400, { code: 10 }, 'retry'],
  [200, { code: 17 }, 'retry'],
  [200, { code: 24 }, 'delivered'],
  [200, { code: 25 }, 'delivered'],
  [429, { code: 26 }, 'retry'],
  [503, { code: 9 }, 'retry'],
  [413, { code: 6 }, 'too-large'],
])('%i with %j gives %j', async (status, body, kinds) => {
  const { splunk, send } = await open();
  splunk.respond = (_, index) => (index === 0 ? { status, body } : 200);
  expect(kindsOf(await send([{ n: 0 }, { n: 1 }, { n: 2 }]))).toEqual(kinds);
});

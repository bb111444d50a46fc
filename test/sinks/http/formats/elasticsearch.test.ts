// test/interop/opensearch.test.ts tries this format on a real server.
import { expect, test } from 'vitest';
import { startCollector } from '../../../support/collector.js';
import { DELIVERED, kindsOf, openHttpSink } from '../open.js';
import { startElasticsearch } from './stand-ins.js';

async function open({ path = '', ...options }: Record<string, string> = {}) {
  const collector = await startCollector(() => ({
    status: 200,
    body: { took: 1, errors: false, items: [] },
  }));
  const answerWith = (...items: object[]) => {
    collector.respond = () => ({
      status: 200,
      body: { errors: true, items: items.map((create) => ({ create })) },
    });
  };
  const sink = await openHttpSink({ url: collector.origin + path, format: 'elasticsearch', ...options });
  return { collector, answerWith, ...sink };
}

const refusal = (type: string, reason: string) => ({ status: 400, error: { type, reason } });

test('each record is created under its id, with its time, level and key', async () => {
  const { collector, send } = await open();
  expect(await send(['{"level":40,"time":1772600767123,"n":9007199254740993,"n":9007199254740995}'])).toEqual(
    DELIVERED,
  );
  expect(collector.requests[0]).toMatchObject({
    path: '/_bulk',
    headers: { 'content-type': 'application/x-ndjson' },
  });
  expect(collector.requests[0].text).toBe(
    '{"create":{"_index":"topiclog","_id":"record-0"}}\n' +
      '{"@timestamp":"2026-03-04T05:06:07.123Z","log.level":"warn","logKey":"shop.warn.common","level":40,"time":1772600767123,"n":9007199254740995}\n',
  );
});

test("the index is the option's, with the day of acceptance, or else the URL's", async () => {
  const actionOf = async (options: Record<string, string>) => {
    const { collector, send } = await open(options);
    await send();
    return JSON.parse(collector.requests[0].lines[0]).create;
  };
  expect(await actionOf({ index: 'logs-{date}' })).toHaveProperty('_index', 'logs-2026-03-05');
  expect(await actionOf({ path: '/mine/_bulk' })).toEqual({ _id: 'record-0' });
});

test('each item has its own outcome', async () => {
  const { send, answerWith } = await open();
  const items = [
    [{ status: 201 }, 'delivered'],
    [{ status: 409 }, 'delivered'],
    [{ status: 429 }, 'retry'],
    [{ status: 503 }, 'retry'],
    [{ status: 403 }, 'retry'],
    [refusal('mapper_parsing_exception', 'failed to parse field [msg] of type [long]'), 'rejected'],
    [refusal('index_closed_exception', 'closed'), 'retry'],
    [refusal('illegal_argument_exception', 'no write index is defined for alias [logs]'), 'retry'],
    [
      refusal(
        'mapper_parsing_exception',
        "failed to parse field [n]. Preview of field's value: 'index_closed'",
      ),
      'rejected',
    ],
    [
      refusal('illegal_argument_exception', 'Document ID is not supported in create/index operation request'),
      'retry',
    ],
    [
      refusal('illegal_argument_exception', 'Validation Failed: 1: this action would add [2] shards'),
      'retry',
    ],
    [refusal('illegal_argument_exception', 'pipeline with id [geo] does not exist'), 'retry'],
    [
      refusal('mapper_parsing_exception', 'Failed to parse mapping: analyzer [a] has not been configured'),
      'retry',
    ],
    [{ status: 404, error: { type: 'index_not_found_exception' } }, 'retry'],
    [{}, 'retry'],
  ] as const;
  answerWith(...items.map(([item]) => item));
  expect(kindsOf(await send(items.map(() => ({ msg: 'x' }))))).toEqual(items.map(([, kind]) => kind));
});

test.each([
  refusal('mapper_parsing_exception', 'failed to parse field [level] of type [long]'),
  refusal('illegal_argument_exception', 'mapper [level] cannot be changed from type [long] to [text]'),
])('a field that loggers disagree on is renamed once, and no more: $error.reason', async (misfit) => {
  const { collector, send, answerWith } = await open();
  answerWith(misfit, misfit);
  expect(kindsOf(await send([{ level: 'warn' }, { level: 'info' }]))).toEqual(['rejected', 'rejected']);
  expect(collector.requests).toHaveLength(2);
  expect(JSON.parse(collector.requests[1].lines[1])).toHaveProperty('level_string', 'warn');
});

test('the loser of a race to map a new field is sent again, once', async () => {
  const { collector, send, answerWith } = await open();
  answerWith(
    refusal('illegal_argument_exception', 'mapper [a.b] cannot be changed from type [float] to [long]'),
  );
  expect(kindsOf(await send([{ a: { b: 1 } }]))).toEqual(['rejected']);
  expect(collector.requests.map(({ text }) => text)).toEqual(Array(2).fill(collector.requests[0].text));
});

test.each([
  refusal('illegal_argument_exception', 'field [a] not present as part of path [a]'),
  refusal('strict_dynamic_mapping_exception', 'mapping set to strict'),
  refusal('document_parsing_exception', '[1:15] failed to parse field [@timestamp] of type [long]'),
  { status: 500, error: { type: 'fail_processor_exception', header: { processor_type: 'fail' } } },
])("$error.type is the record's fault only if another is stored", async (item) => {
  const { send, answerWith } = await open();
  answerWith(item, item);
  expect(kindsOf(await send([{}, {}]))).toBe('refused');
  answerWith(item, { status: 201 });
  expect(kindsOf(await send([{}, {}]))).toEqual(['rejected', 'delivered']);
});

test.each([
  refusal('illegal_argument_exception', 'Limit of total fields [2] has been exceeded'),
  {
    status: 400,
    error: {
      type: 'document_parsing_exception',
      reason:
        '[1:9] failed to parse: Limit of total fields [2] has been exceeded while adding new fields [1]',
    },
  },
])('at the field limit a record waits, unless no index could take it: $error.type', async (item) => {
  const { send, answerWith } = await open();
  answerWith(item, item);
  expect(kindsOf(await send([{ a: 1 }, { a: 1, b: { c: 1 } }]))).toEqual(['postponed', 'rejected']);
});

test('behind a failure store, only the field at fault is renamed, and later records need one request', async () => {
  const cluster = await startElasticsearch({ failureStore: true });
  const { send } = await openHttpSink({ url: cluster.origin, format: 'elasticsearch' });
  await send([{ level: 30 }]);
  const records = [{ level: 'warn' }, { host: 'a', service: 'b', level: 'warn' }];
  expect(await send(records, { firstSequence: 1 })).toEqual(DELIVERED);
  const before = cluster.requests.length;
  expect(await send([records[1]], { firstSequence: 3 })).toEqual(DELIVERED);
  expect(cluster.requests).toHaveLength(before + 1);
  expect(cluster.stored[3]).toMatchObject({ host: 'a', service: 'b', level_string: 'warn' });
});

test.each(['<html>Sign in</html>', '{"errors":true,"items":[]}', '{"errors":true,"items":[{"cre'])(
  'a 200 with %s is no success',
  async (body) => {
    const { collector, send } = await open();
    collector.respond = () => ({ status: 200, body });
    expect((await send()).kind).toBe('retry');
  },
);

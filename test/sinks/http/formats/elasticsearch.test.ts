// test/interop/opensearch.test.ts tries this format on a real server.
import { expect, test } from 'vitest';
import { startCollector } from '../../../support/collector.js';
import { DELIVERED, kindsOf, openHttpSink } from '../open.js';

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
    [{}, 'retry'],
  ] as const;
  answerWith(...items.map(([item]) => item));
  expect(kindsOf(await send(items.map(() => ({ msg: 'x' }))))).toEqual(items.map(([, kind]) => kind));
});

test('a field that loggers disagree on is renamed once, and no more', async () => {
  const { collector, send, answerWith } = await open();
  const misfit = refusal('mapper_parsing_exception', 'failed to parse field [level] of type [long]');
  const records = [{ level: 'warn' }, { level: 'info' }];
  answerWith(misfit, misfit);
  expect(kindsOf(await send(records))).toEqual(['retry', 'retry']);
  expect(kindsOf(await send(records))).toEqual(['rejected', 'rejected']);
  expect(JSON.parse(collector.requests[1].lines[1])).toHaveProperty('level_string', 'warn');
});

test.each(['<html>Sign in</html>', '{"errors":true,"items":[]}', '{"errors":true,"items":[{"cre'])(
  'a 200 with %s is no success',
  async (body) => {
    const { collector, send } = await open();
    collector.respond = () => ({ status: 200, body });
    expect((await send()).kind).toBe('retry');
  },
);

import { afterAll, beforeAll, expect, test } from 'vitest';
import { DELIVERED, kindsOf, openHttpSink } from '../sinks/http/open.js';
import { ndjson, runCli, scratch } from '../support/index.js';
import { startOpenSearch } from './opensearch.js';

let server: Awaited<ReturnType<typeof startOpenSearch>>;
beforeAll(async () => {
  server = await startOpenSearch();
});
afterAll(() => server?.stop());

async function search(index: string, query: object = { match_all: {} }) {
  await server.call('POST', `/${index}/_refresh`);
  const text = await server.call('POST', `/${index}/_search`, { query, size: 100 });
  const { total, hits } = JSON.parse(text).hits;
  return { text, total: total.value, documents: hits.map(({ _source }: never) => _source) };
}

async function run(index: string, input: string | Buffer) {
  const sink = { type: 'http', url: server.url, format: 'elasticsearch', index, gzip: true };
  const config = { queues: { all: { bindings: ['#'], sinks: { store: sink } } } };
  const cwd = scratch({ 'topiclog.yaml': JSON.stringify(config), 'in.log': input });
  expect(await runCli(['run', '--once', 'in.log'], { cwd })).toMatchObject({ code: 0 });
  return (await runCli(['dead', 'list'], { cwd })).stdout;
}

const open = (index: string) => openHttpSink({ url: server.url, format: 'elasticsearch', index });

test('loggers that disagree on their fields share one index, and are found by time and level', async () => {
  const iso = '2026-03-04T05:06:07.123Z';
  const records = [
    { level: 40, time: Date.parse(iso), name: 'pino', msg: 'slow', err: { type: 'Error' } },
    { level: 40, time: iso, name: 'bunyan', msg: 'slow', err: 'text' },
    { level: 'warn', timestamp: iso, service: 'winston', message: 'slow' },
    { level: 'warn', ts: Date.parse(iso) / 1000, msg: 'slow', log: 'text' },
    { '@timestamp': iso, 'log.level': 'warn', 'service.name': 'ecs', message: 'slow', event: { kind: 'x' } },
    { '@timestamp': '2026-03-04 05:06:07.123Z', log: { level: 'warn' }, service: { name: 'ecs' } },
    { event: 'slow', level: 'warning', timestamp: iso },
    { severity: 'WARNING', message: 'slow', timestamp: { seconds: 1772600767, nanos: 123e6 } },
  ];
  await run('mixed', ndjson(records));
  const filter = [{ term: { '@timestamp': iso } }, { match: { 'log.level': 'warn' } }];
  expect((await search('mixed', { bool: { filter } })).total).toBe(records.length);
});

test('repeated fields, metadata names, stray bytes and plain text are stored; only a true misfit is not', async () => {
  const lines = [
    '{"n":9007199254740993,"a":1,"a":2}',
    '{"_id":"mine"}',
    '{"n":"text"}',
    '{"msg":"caf\xe9"}',
    'a banner',
    '{}',
  ];
  const dead = await run('odd', Buffer.from(`${lines.join('\n')}\n`, 'latin1'));
  const { text, total, documents } = await search('odd');
  expect(total).toBe(lines.length - 1);
  expect(text).toContain('"n":9007199254740993,"a":2');
  expect(documents).toContainEqual(expect.objectContaining({ _id_string: 'mine' }));
  expect(dead).toContain('failed to parse field [n]');
});

test('a data stream takes many batches', async () => {
  await server.call('PUT', '/_index_template/apps', { index_patterns: ['apps-*'], data_stream: {} });
  await run('apps-prod', ndjson(Array.from({ length: 9000 }, (_, n) => ({ level: 30, n }))));
  expect((await search('apps-prod')).total).toBe(9000);
});

test('a batch that is sent again stores nothing twice', async () => {
  const { send } = await open('twice');
  await send([{ n: 1 }]);
  expect(await send([{ n: 1 }, { n: 2 }])).toEqual(DELIVERED);
  expect((await search('twice')).total).toBe(2);
});

test.each([
  ['closed', '/closed/_close'],
  ['blocked', '/blocked/_block/write'],
])('a %s index holds the backlog', async (index, path) => {
  await server.call('PUT', `/${index}`);
  await server.call(index === 'closed' ? 'POST' : 'PUT', path);
  expect(kindsOf(await (await open(index)).send())).toEqual(['retry']);
});

const configure = (persistent: object) => server.call('PUT', '/_cluster/settings', { persistent });

test.each([
  ['shard-limit', 'cluster.max_shards_per_node', 1],
  ['missing', 'action.auto_create_index', false],
  ['read-only', 'cluster.blocks.read_only', true],
])("the cluster's setting holds the backlog until it is lifted: %s", async (index, setting, value) => {
  const { send } = await open(index);
  await configure({ [setting]: value });
  const outcome = await send().finally(() => configure({ [setting]: null }));
  expect([kindsOf(outcome)].flat()).toEqual(['retry']);
  expect(await send()).toEqual(DELIVERED);
});

test('a pipeline that is missing holds all, and one that fails on a record refuses that record', async () => {
  await server.call('PUT', '/piped', { settings: { default_pipeline: 'checks' } });
  const { send } = await open('piped');
  expect(kindsOf(await send())).toEqual(['retry']);
  const processors = [{ fail: { if: 'ctx.n == 1', message: 'no' } }, { lowercase: { field: 'user' } }];
  await server.call('PUT', '/_ingest/pipeline/checks', { processors });
  expect(kindsOf(await send([{ n: 0 }]))).toBe('refused');
  expect(kindsOf(await send([{ n: 0 }, { n: 1 }, { user: 'A' }]))).toEqual([
    'rejected',
    'rejected',
    'delivered',
  ]);
});

test("a strict mapping that lacks the sink's own fields blames no record", async () => {
  await server.call('PUT', '/strict', { mappings: { dynamic: 'strict' } });
  expect(kindsOf(await (await open('strict')).send())).toBe('refused');
});

test('at the field limit, a record with a new field waits until the limit is raised', async () => {
  const limit = (fields: number) => ({ 'index.mapping.total_fields.limit': fields });
  await server.call('PUT', '/full', { settings: limit(7) });
  const { send } = await open('full');
  const records = [{ a: 1 }, { b: 1, c: 1 }, { a: 2 }];
  expect(kindsOf(await send(records))).toEqual(['delivered', 'postponed', 'delivered']);
  await server.call('PUT', '/full/_settings', limit(100));
  expect(await send(records)).toEqual(DELIVERED);
});

test('a record that no mapping could take is refused at once, even alone', async () => {
  const { send } = await open('never');
  const deep = JSON.parse(`${'{"a":'.repeat(30)}1${'}'.repeat(30)}`);
  const wide = Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`f${n}`, n]));
  for (const record of [{ mixed: [1, 'a'] }, deep, wide, { '': 1 }, { '.': 1 }, '{"b":{"c":1,"c":2}}'])
    expect(kindsOf(await send([record])), JSON.stringify(record).slice(0, 30)).toEqual(['rejected']);
});

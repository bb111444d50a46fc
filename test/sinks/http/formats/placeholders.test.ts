import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { Streams } from '../../../../sinks/http/formats/loki-streams.js';
import { httpSinkOptions } from '../../../../sinks/http/options.js';
import { startCollector } from '../../../support/collector.js';
import { recordingReporter } from '../../../support/index.js';
import { ACCEPTED_AT, batchOf, contextOf } from '../../batches.js';
import { DELIVERED, kindsOf, openHttpSink } from '../open.js';
import { startLoki } from './loki-stand-in.js';
import { startDatadog, startSplunk } from './stand-ins.js';

const HOUR_MS = 3_600_000;
const time = Date.now();

async function openLoki(options: object) {
  const loki = await startLoki();
  const { messages, report } = recordingReporter();
  const { send } = await openHttpSink({ url: loki.origin, format: 'loki', ...options }, { report });
  let sent = 0;
  /** The labels of each record's stream. */
  async function labelsOf(records: object[], batchOptions = {}) {
    const numbered = records.map((record) => ({ time, ...record, n: sent++ }));
    expect(await send(numbered, batchOptions)).toEqual(DELIVERED);
    const byNumber = new Map<number, Record<string, string>>();
    for (const { text } of loki.requests.splice(0))
      for (const { stream, values } of JSON.parse(text).streams)
        for (const [, line] of values) byNumber.set(JSON.parse(line).n, stream);
    return numbered.map(({ n }) => byNumber.get(n) ?? {});
  }
  return { labelsOf, messages };
}

test("a label takes the key's words, this machine's name, the date and any field", async () => {
  const labels = {
    at: '{system}/{level}@{hostname} {date}',
    pod: '{k8s.pod}',
    own: '{.hostname}',
    as: 'a{2}',
  };
  const { labelsOf } = await openLoki({ labels });
  const at = `shop/warn@${hostname()} 2026-03-05`;
  expect(await labelsOf([{ k8s: { pod: 'web-1' }, hostname: 'h' }, { 'k8s.pod': 7 }])).toMatchObject([
    { at, pod: 'web-1', own: 'h', as: 'a{2}' },
    { at, pod: '7' },
  ]);
});

test('a label with a missing field is left out, with one message', async () => {
  const { labelsOf, messages } = await openLoki({ labels: { pod: 'p-{pod}' } });
  const labels = await labelsOf([{}, { pod: '' }, { pod: null }, { pod: { a: 1 } }, { pod: false }]);
  expect(labels.map(({ pod }) => pod)).toEqual([undefined, undefined, undefined, undefined, 'p-false']);
  expect(messages).toEqual([expect.stringContaining('{pod}')]);
});

test('a value stays text, and is legal', async () => {
  const { labelsOf } = await openLoki({ labels: { pod: '{pod}' } });
  const pods = ['a","b":"{hostname}\\', 'a\n\ud800', 'x'.repeat(5000)];
  const labels = await labelsOf(pods.map((pod) => ({ pod })));
  expect(labels.map(({ pod }) => pod)).toEqual([pods[0], 'a__', 'x'.repeat(256)]);
});

test('values past maxValues are _other, until idle ones give up their places', async () => {
  const { labelsOf, messages } = await openLoki({ labels: { pod: '{pod}' }, maxValues: 2 });
  const podsAfter = async (hours: number, pods: string) => {
    const records = [...pods].map((pod) => ({ pod }));
    return (await labelsOf(records, { acceptedAt: ACCEPTED_AT + hours * HOUR_MS })).map(({ pod }) => pod);
  };
  expect(await podsAfter(0, 'abca')).toEqual(['a', 'b', '_other', 'a']);
  expect(await podsAfter(1, 'ca')).toEqual(['_other', 'a']);
  expect(await podsAfter(2, 'cba')).toEqual(['c', '_other', 'a']);
  expect(messages).toEqual([expect.stringContaining('{pod} has 2 values (maxValues)')]);
});

test('several placeholders together stay under the streams that Loki allows', () => {
  const options = httpSinkOptions.parse({
    type: 'http',
    url: 'http://127.0.0.1',
    format: 'loki',
    labels: { a: '{a}', b: '{b}' },
  });
  const records = Array.from({ length: 6000 }, (_, n) => ({ a: n % 100, b: Math.floor(n / 100) }));
  const { streams } = new Streams(options, contextOf()).entriesOf(batchOf(records));
  expect(new Set(streams).size).toBe(4001);
  expect(JSON.parse(streams[5999].labels)).toMatchObject({ system: 'shop', a: '_other', b: '_other' });
});

async function openBulk(options: object, statusOf = (_index: string) => 201) {
  const indexes: string[] = [];
  const { origin } = await startCollector(({ lines }) => {
    const named = lines.filter((_, at) => at % 2 === 0).map((line) => JSON.parse(line).create._index);
    indexes.push(...named);
    return {
      status: 200,
      body: { errors: true, items: named.map((index) => ({ create: { status: statusOf(index) } })) },
    };
  });
  return { indexes, ...(await openHttpSink({ url: origin, format: 'elasticsearch', ...options })) };
}

test.each([
  ['logs-{team}-{date}', 'Pay Ments/*,é', 'logs-pay_ments___é-2026-03-05'],
  ['logs-{team}-{date}', 'x'.repeat(300), `logs-${'x'.repeat(100)}-2026-03-05`],
  ['logs-{team}', undefined, 'logs-_other'],
  ['{team}', '.security', 'security'],
  ['{team}', '..', 'other'],
  ['{system}-{level}', undefined, 'shop-warn'],
])('the Elasticsearch index %s with %j', async (index, team, name) => {
  const { indexes, send } = await openBulk({ index });
  await send([{ team }]);
  expect(indexes).toEqual([name]);
});

test('an index takes 100 values, from fields and from keys', async () => {
  for (const index of ['a-{n}', 'a-{system}']) {
    const { indexes, send } = await openBulk({ index });
    const records = Array.from({ length: 150 }, (_, n) => ({ n }));
    await send(records, { key: records.map(({ n }) => `${n}.info.common`) });
    expect(indexes).toEqual(records.map(({ n }) => `a-${n < 100 ? n : '_other'}`));
  }
});

test('a forbidden Elasticsearch index holds up no other', async () => {
  const { send } = await openBulk({ index: '{team}' }, (index) => (index === 'a' ? 403 : 201));
  expect(kindsOf(await send([{ team: 'a' }, { team: 'b' }]))).toEqual(['postponed', 'delivered']);
});

test("an index that Splunk lacks holds up no other, and a missing one is the token's", async () => {
  const splunk = await startSplunk();
  const headers = { Authorization: 'Splunk the-token' };
  const { send } = await openHttpSink({ url: splunk.origin, format: 'splunk', headers, index: '{team}' });
  const outcome = await send([{ team: 'Apps' }, { team: 'gone' }, { n: 1 }, { team: '_apps' }]);
  expect(kindsOf(outcome)).toEqual(['delivered', 'postponed', 'delivered', 'delivered']);
  expect(splunk.stored.map(({ index }) => index)).toEqual(['apps', 'apps', undefined]);
});

test('a value makes no further Datadog tag', async () => {
  const datadog = await startDatadog();
  const options = { format: 'datadog', headers: { 'DD-API-KEY': 'the-key' }, labels: { team: '{team}' } };
  const { send } = await openHttpSink({ url: datadog.origin, ...options });
  await send([{ time, team: 'a,env:prod' }, { time }]);
  expect(datadog.stored.map(({ ddtags }) => ddtags)).toEqual(['team:a_env:prod', undefined]);
});

test('each value makes an OTLP resource', async () => {
  const collector = await startCollector(() => ({ status: 200, body: {} }));
  const { send } = await openHttpSink({
    url: collector.origin,
    format: 'otlp',
    labels: { 'k8s.pod.name': '{pod}' },
  });
  await send([{ pod: 'a' }, { pod: 'b' }, { pod: 'a' }]);
  const { resourceLogs } = JSON.parse(collector.requests[0].text);
  expect(resourceLogs).toMatchObject(
    ['a', 'b'].map((stringValue) => ({
      resource: { attributes: [{}, { key: 'k8s.pod.name', value: { stringValue } }] },
    })),
  );
});

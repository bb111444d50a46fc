import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ADMIN, ask, KEEP, many, SOURCE, shipTo, startAdmin } from '../admin/support.js';
import { startCollector } from '../support/collector.js';
import { freePort, ROOT, scratch, startProcess, textOf, until } from '../support/index.js';

const RULES = join(ROOT, 'config/examples/alerts.rules.yml');

const promtool = (args: string[], input?: string) =>
  startProcess('promtool', args, { cwd: ROOT, input }).exited;

test('promtool accepts the metrics and the rules, which name only metrics that exist', async () => {
  const { url, send } = await startAdmin();
  const series = async () => (await ask(`${url}/metrics`)).text.replace(/ \S+$/gm, '');
  const before = await series();
  await send(...many(1000, {}).map(({ n }) => ({ system: `system "${n}"` })));
  expect(await series()).toBe(before);

  const { text } = await ask(`${url}/metrics`);
  expect(await promtool(['check', 'metrics'], text)).toMatchObject({ code: 0, stderr: '' });
  expect(await promtool(['check', 'rules', RULES])).toMatchObject({ code: 0 });
  for (const [name] of textOf(RULES).matchAll(/topiclog_\w+/g))
    expect(text).toMatch(new RegExp(`^${name}[ {]`, 'm'));
  const kindsIn = (given: string) =>
    new Set(given.match(/(?<=kind=~?")[^"]+/g).flatMap((each) => each.split('|')));
  expect(kindsIn(textOf(RULES))).toEqual(kindsIn(text));
});

test('Prometheus scrapes the counts of what was sent, and the rules see the trouble', async () => {
  const collector = await startCollector(({ text }) => (text.includes('poison') ? 418 : 503));
  const ship = shipTo(collector.url).replace('min: 20ms', 'reject: [418], min: 20ms');
  const thinned =
    '  thin: { bindings: ["core.#"], sample: 0, sinks: { file: { type: disk, path: thin.log } } }\n';
  const { url, send } = await startAdmin(ADMIN + SOURCE + KEEP + ship + thinned);
  await send(...many(3, { system: 'biz', msg: 'poison' }));
  await until(() => collector.requests.length > 0);
  await send(
    ...many(500, { system: 'core' }),
    ...many(40, { system: 'biz' }),
    ...many(7, { system: 'nobody' }),
  );

  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [RULES],
    scrape_configs: [{ job_name: 'topiclog', static_configs: [{ targets: [new URL(url).host] }] }],
  };
  const address = `127.0.0.1:${await freePort()}`;
  startProcess(
    'prometheus',
    ['--config.file=p.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`],
    {
      cwd: scratch({ 'p.yml': stringify(config) }),
    },
  );
  async function query(expression: string) {
    const { text } = await ask(`http://${address}/api/v1/query?query=${encodeURIComponent(expression)}`);
    return JSON.parse(text).data.result;
  }
  const expected = {
    'topiclog_received_total{source="web"}': 550,
    topiclog_unrouted_total: 7,
    'topiclog_delivered_total{sink="keep/file"}': 500,
    'topiclog_dead_total{queue="ship"}': 3,
    'topiclog_backlog_records{sink="ship/collector"}': 40,
    'topiclog_dropped_total{sink="thin/file",reason="sample"}': 500,
    'count(topiclog_retried_total > 0 and topiclog_oldest_age_seconds > 0)': 1,
    'topiclog_spool_sync_seconds_count > bool 0': 1,
  };
  for (const [expression, value] of Object.entries(expected))
    await until(
      async () => expect(Number((await query(expression))[0].value[1]), expression).toBe(value),
      60_000,
    );
  await until(async () => {
    const alerts = (await query('ALERTS')).map(({ metric }) => metric.alertname);
    expect(alerts.sort()).toEqual(['TopiclogDeadLetters', 'TopiclogDiscarding', 'TopiclogSinkFailing']);
  });
});

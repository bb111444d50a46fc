// Runs the example of each row in docs/coming-from-rabbitmq.md, with free ports in place of the page's.
import { expect, test } from 'vitest';
import { appFolder } from '../support/apps.js';
import { startCollector } from '../support/collector.js';
import {
  freePort,
  linesOf,
  ndjson,
  ROOT,
  runCli,
  scratch,
  startCli,
  startDaemon,
  textOf,
  until,
} from '../support/index.js';

const page = textOf(ROOT, 'docs/coming-from-rabbitmq.md');
const rows = [...page.matchAll(/^\| \[(.+?)\]/gm)].map(([, name]) => name);

/** The examples in one language under the row's heading. */
function blocksOf(row: string, language: string) {
  const section = page.split(/^## /m).find((each) => each.startsWith(`${row}\n`)) ?? '';
  return Array.from(section.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs')), ([, text]) => text);
}

/** A folder for each config under the row's heading. */
function foldersFor(row: string, ports: Record<number, string | number> = {}) {
  return blocksOf(row, 'yaml').map((yaml) =>
    scratch({
      'topiclog.yaml': yaml.replace(/\b(8081|8082|9000)\b/g, (port) => String(ports[Number(port)])),
    }),
  );
}

const RECORDS = [
  { n: 0, system: 'shop', level: 'error', type: 'payment', env: 'prod', status: 502 },
  { n: 1, system: 'shop', level: 'info', env: 'prod', status: 200 },
  { n: 2, system: 'mail', level: 'error', env: 'test', status: 500 },
  { n: 3, system: 'mail', level: 'info' },
];
const ALL = [0, 1, 2, 3];
const many = (count: number) => Array.from({ length: count }, (_, n) => ({ n, msg: 'x'.repeat(200) }));
const numbersOf = (lines: string[]) => lines.map((line) => JSON.parse(line).n);
const portOf = ({ url }: { url: string }) => new URL(url).port;
const pipe = (cwd: string, records: object[] = RECORDS, ...args: string[]) =>
  runCli(['run', ...args], { cwd, input: ndjson(records) });
const sinkStatus = async (cwd: string, id: string) =>
  JSON.parse((await runCli(['status', '--json'], { cwd })).stdout).sinks[id];

const fills = (files: Record<string, number[]>) => async (row: string) => {
  const [cwd] = foldersFor(row);
  expect((await pipe(cwd)).code).toBe(0);
  for (const [file, numbers] of Object.entries(files)) expect(numbersOf(linesOf(cwd, file))).toEqual(numbers);
};

/** Leaves records in the spool of a config whose collector is down. */
async function withBacklog(row: string, records: object[]) {
  const port = await freePort();
  const [cwd] = foldersFor(row, { 8081: port });
  expect((await pipe(cwd, records, '--drain', '200ms')).code).toBe(75);
  const recover = async () => {
    const collector = await startCollector(() => 200, { port });
    expect((await runCli(['run', '--once'], { cwd })).code).toBe(0);
    return numbersOf(collector.accepted());
  };
  return { cwd, recover };
}

const examples: Record<string, (row: string) => Promise<void>> = {
  'Direct exchange': fills({ 'payments.log': [0] }),

  async 'Fanout exchange'(row) {
    const [cwd] = foldersFor(row);
    expect((await pipe(cwd)).stdout).toBe(ndjson(RECORDS));
    expect(textOf(cwd, 'archive.log')).toBe(ndjson(RECORDS));
  },

  'Topic exchange': fills({ 'watch.log': [0, 1, 2] }),
  'Headers exchange': fills({ 'outages.log': [0] }),
  'Alternate exchange': fills({ 'shop.log': [0, 1], 'rest.log': [2, 3] }),

  async 'Exchange to exchange'(row) {
    const [first, second] = foldersFor(row, { 9000: await freePort() });
    await startDaemon({ cwd: second });
    expect((await pipe(first)).code).toBe(0);
    await until(() => expect(numbersOf(linesOf(second, 'errors.log'))).toEqual([0]));
  },

  async 'Temporary queue'(row) {
    const [cwd] = foldersFor(row);
    const daemon = await startDaemon({ cwd, input: true });
    const tail = startCli(['tail', '*.error.*', '--json'], { cwd });
    // Only records that come after the queue is bound are shown.
    await until(() => {
      daemon.child.stdin?.write(ndjson(RECORDS));
      return tail.output.stdout.includes('"n":2');
    });
    expect(new Set(numbersOf(tail.output.stdout.split('\n').slice(0, -1)))).toEqual(new Set([0, 2]));
  },

  async 'Lazy queue'(row) {
    expect(await (await withBacklog(row, RECORDS)).recover()).toEqual(ALL);
  },

  async 'Consumer with acknowledgements'(row) {
    const app = appFolder({ 'topiclog.yaml': blocksOf(row, 'yaml')[0] });
    expect((await pipe(app.cwd)).stderr).toContain('2 left in the spool: no consumer is connected');
    const worker = app.start(blocksOf(row, 'js')[0]);
    await until(() => expect(numbersOf(linesOf(app.cwd, 'handled.log')).sort()).toEqual([0, 2]));
    expect(await worker.stop()).toMatchObject({ code: 0, stderr: '' });
    expect(await sinkStatus(app.cwd, 'errors/workers')).toMatchObject({ delivered: 2, backlog: 0 });
  },

  async 'Work queue'(row) {
    const workers = [await startCollector(() => 200), await startCollector(() => 200)];
    const [cwd] = foldersFor(row, { 8081: portOf(workers[0]), 8082: portOf(workers[1]) });
    await pipe(cwd, many(2000));
    const shares = workers.map((worker) => numbersOf(worker.accepted()));
    expect(shares.flat().sort((a, b) => a - b)).toEqual(many(2000).map(({ n }) => n));
    expect(shares.map((share) => share.length > 0)).toEqual([true, true]);
  },

  async 'Single active consumer'(row) {
    const main = await startCollector(() => 200);
    const [cwd] = foldersFor(row, { 8081: portOf(main) });
    await pipe(cwd, RECORDS.slice(0, 2));
    main.respond = () => 503;
    await pipe(cwd, RECORDS.slice(2));
    expect([numbersOf(main.accepted()), numbersOf(linesOf(cwd, 'spare.log'))]).toEqual([
      [0, 1],
      [2, 3],
    ]);
  },

  async 'Message TTL'(row) {
    const [cwd] = foldersFor(row, { 8081: await freePort() });
    expect((await pipe(cwd)).code).toBe(0);
    expect(await sinkStatus(cwd, 'alerts/pager')).toMatchObject({ dropped: 4, backlog: 0, dead: 0 });
  },

  async 'Length limit'(row) {
    const { cwd, recover } = await withBacklog(row, many(20_000));
    const kept = await recover();
    expect(kept.at(-1)).toBe(19_999);
    expect(ndjson(many(kept.length)).length).toBeLessThan(2 * 2 ** 20);
    expect(await sinkStatus(cwd, 'recent/collector')).toMatchObject({ dropped: 20_000 - kept.length });
  },

  async 'Dead lettering'(row) {
    const collector = await startCollector(({ text }) => (text.includes('"n":1') ? 400 : 200));
    const [cwd] = foldersFor(row, { 8081: portOf(collector) });
    await pipe(cwd);
    expect((await runCli(['dead', 'list'], { cwd })).stdout).toMatch(/400.*"n":1/s);
    collector.respond = () => 200;
    await runCli(['dead', 'replay', 'all/collector'], { cwd });
    await runCli(['run', '--once'], { cwd });
    expect(numbersOf(collector.accepted())).toEqual([0, 2, 3, 1]);
  },
};

test('the table and these tests name the same rows', () => expect(rows).toEqual(Object.keys(examples)));

test.each(rows)('%s', (row) => examples[row](row));

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs use the same notation for variables
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCollector } from '../support/collector.js';
import { ndjson, runCli, scratch, startCli, startDaemon, textOf, until } from '../support/index.js';

const GOOD = '{"msg":"good"}\n';
const BAD = '{"msg":"bad \u009b","id":12345678901234567890}\n';

const configOf = (sink = 'file: { type: disk, path: out.log }') =>
  `queues: { all: { bindings: "#", sinks: { ${sink} } } }`;
const httpSink = (url: string) => `web: { type: http, url: "${url}", retry: { min: 10ms, max: 50ms } }`;
const statusOf = async (cwd: string) => JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);

describe.each([true, false])('with the daemon running: %s', (running) => {
  /** A spool that has taken `input`, and whose one sink has come to `counts`. */
  async function spoolWith(url: string, input: string, counts: object) {
    const cwd = scratch({ 'topiclog.yaml': configOf(httpSink(url)), 'in.log': input });
    const daemon = await startDaemon({ cwd }, ['in.log']);
    await until(async () => expect((await statusOf(cwd)).sinks['all/web']).toMatchObject(counts));
    if (!running) await daemon.stop();
    const cli = async (...args: string[]) => (await runCli(args, { cwd })).stdout;
    return { cwd, cli, deliver: () => running || cli('run', '--once') };
  }
  const pickyCollector = () => startCollector(({ text }) => (text.includes('bad') ? 400 : 200));

  test('dead letters are listed with their reason, and replayed', async () => {
    const collector = await pickyCollector();
    const { cwd, cli, deliver } = await spoolWith(collector.url, GOOD + BAD + GOOD, {
      delivered: 2,
      dead: 1,
    });
    expect(await cli('status')).toMatch(/all\/web +\w+ +2 +0 +- +1 +0\n/);
    expect(await statusOf(cwd)).toMatchObject({ running, spool: { full: false } });
    expect(await cli('dead', 'list')).toMatch(/^\S+ +all\/web +app.info.common .*400.*bad \\u009b.*\n$/);
    const json = await cli('dead', 'list', '--json');
    expect(JSON.parse(json)).toMatchObject({ sink: 'all/web', record: { msg: 'bad \u009b' } });
    expect(json).toContain('12345678901234567890');

    collector.respond = () => 200;
    expect(await cli('dead', 'replay')).toContain('put 1 dead letter back');
    await deliver();
    await until(() => collector.accepted().includes(BAD.trim()));
    expect(await cli('dead', 'list')).toBe('');
  });

  test('dead letters are purged', async () => {
    const { cli } = await spoolWith((await pickyCollector()).url, GOOD + BAD + GOOD, {
      delivered: 2,
      dead: 1,
    });
    expect(await cli('dead', 'purge', 'all/web')).toBe('purged 1 dead letter of all/web\n');
    expect(await cli('dead', 'list')).toBe('');
  });

  test("a removed sink's backlog is shown, and moved to another", async () => {
    const { url } = await startCollector(() => 503);
    const { cwd, cli, deliver } = await spoolWith(url, GOOD + BAD, { backlog: 2, state: 'failing' });
    writeFileSync(join(cwd, 'topiclog.yaml'), configOf());
    await until(async () => (await cli('status')).includes('all/web has left the config'));
    expect(await cli('backlog', 'move', 'all/web', 'all/file')).toContain('moved 2 records');
    await deliver();
    await until(() => textOf(cwd, 'out.log') === GOOD + BAD);
  });

  test('a backlog is purged', async () => {
    const { cwd, cli } = await spoolWith((await startCollector(() => 503)).url, GOOD + BAD, { backlog: 2 });
    expect(await cli('backlog', 'purge', 'all/web')).toBe('purged 2 records of all/web\n');
    expect((await statusOf(cwd)).sinks['all/web']).toMatchObject({ backlog: 0, delivered: 0 });
  });
});

test('dead list shows each letter once when the daemon stops half way', async () => {
  const numbers = Array.from({ length: 5000 }, (_, n) => n);
  const rejecting = (name: string) => `${name}: { type: module, module: ./reject.mjs }`;
  const cwd = scratch({
    'topiclog.yaml': configOf(`${rejecting('a')}, ${rejecting('b')}`),
    'reject.mjs': "export default { deliver: async () => ({ kind: 'rejected', reason: 'no' }) };",
    'in.log': ndjson(numbers.map((n) => ({ n, pad: 'x'.repeat(1000) }))),
  });
  await runCli(['run', '--once', 'in.log'], { cwd });
  const daemon = await startDaemon({ cwd, input: true });
  const { child, output, exited } = startCli(['dead', 'list', '--json'], { cwd });
  child.stdout?.once('data', () => child.stdout?.pause());
  await until(() => output.stdout !== '');
  await daemon.stop();
  child.stdout?.resume();
  const { code, stdout, stderr } = await exited;
  expect([code, stderr]).toEqual([0, '']);
  const letters = stdout.trim().split('\n');
  expect(letters.map((line) => JSON.parse(line)).map(({ sink, record }) => `${sink} ${record.n}`)).toEqual(
    ['all/a', 'all/b'].flatMap((sink) => numbers.map((n) => `${sink} ${n}`)),
  );
});

test('status reaches a daemon whose secrets this shell lacks, or whose config is broken', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf('file: { type: disk, path: "${ONLY_THERE}" }') });
  const daemon = await startDaemon({ cwd, env: { ONLY_THERE: 'out.log' } });
  expect(await statusOf(cwd)).toMatchObject({ running: true });
  writeFileSync(join(cwd, 'topiclog.yaml'), 'queues: [');
  expect(await statusOf(cwd)).toMatchObject({ running: true });
  await daemon.stop();
  expect(await runCli(['status'], { cwd })).toMatchObject({ code: 2 });
});

test('status --watch follows the daemon as it comes and goes', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf(), 'in.log': GOOD });
  const watch = startCli(['status', '--watch'], { cwd });
  await until(() => watch.output.stdout.includes('not running'));
  const daemon = await startDaemon({ cwd }, ['in.log']);
  await until(() => /PER SECOND.*\nall\/file +ok +1 /.test(watch.output.stdout));
  await daemon.stop();
  await until(() => /all\/file +stopped +1 /.test(watch.output.stdout));
  expect(await watch.stop('SIGINT')).toMatchObject({ code: 0 });
});

describe('tail', () => {
  async function tailing(cwd: string, ...args: string[]) {
    const tail = startCli(['tail', ...args], { cwd });
    await until(() => tail.output.stderr.includes('showing new records'));
    return tail;
  }

  test('it shows what matches, in each form, until the pipeline stops', async () => {
    const cwd = scratch({ 'topiclog.yaml': configOf() });
    expect(await runCli(['tail'], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('nothing is running'),
    });
    const daemon = await startDaemon({ cwd, input: true });
    const tails = [
      await tailing(cwd, '*.error.*', 'core.#', '--json'),
      await tailing(cwd, 'core.#', '--include-key'),
      await tailing(cwd),
    ];
    const wanted = ndjson([{ level: 50, msg: 'a\x1b[2J' }, { system: 'core' }]);
    daemon.child.stdin?.write(GOOD + wanted);
    await until(() => tails.every(({ output }) => output.stdout.includes('core')));
    await daemon.stop();
    const [json, keyed, pretty] = await Promise.all(tails.map(({ exited }) => exited));
    expect(json).toMatchObject({ code: 0, stdout: wanted });
    expect(keyed.stdout).toBe('{"system":"core","logKey":"core.info.common"}\n');
    expect(pretty.stdout).toMatch(/app.info.common.*good\n.*app.error.common/);
    expect(pretty.stdout).not.toContain('\x1b');
  });

  test('a stalled one holds no sink back, and says how much it skipped', async () => {
    const cwd = scratch({ 'topiclog.yaml': configOf() });
    const daemon = await startDaemon({ cwd, input: true });
    const { child, output } = await tailing(cwd, '--json');
    child.stdout?.pause();
    const input = ndjson([{ pad: 'x'.repeat(1000) }]).repeat(20_000);
    daemon.child.stdin?.write(input);
    await until(() => textOf(cwd, 'out.log').length === input.length);
    child.stdout?.resume();
    await until(() => {
      const skips = [...output.stderr.replaceAll(',', '').matchAll(/skipped (\d+)/g)];
      const shown = output.stdout.split('\n').length - 1;
      expect(skips.reduce((sum, [, count]) => sum + Number(count), shown)).toBe(20_000);
      expect(shown).toBeLessThan(20_000);
    });
  });
});

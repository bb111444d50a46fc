import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { linesOf, ROOT, runCli, scratch, startCli, textOf } from '../support/index.js';

const CONFIG = `sources:
  legacy: { type: stdin, format: logfmt, defaults: { system: legacy } }
queues:
  errors:
    bindings: ["*.error.*", "core.#"]
    sinks: { file: { type: disk, path: errors.log } }
  slow:
    bindings: ["#"]
    where: { all: { ms: { gte: 500 } } }
    sinks: { screen: { type: console } }
`;

const cli = (args: string[], config = CONFIG) => runCli(args, { cwd: scratch({ 'topiclog.yaml': config }) });

describe('usage', () => {
  test('--version is the package’s', async () => {
    const { version } = JSON.parse(textOf(ROOT, 'package.json'));
    expect(await cli(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
  });

  test('every command has help, and a place in the manual', async () => {
    const { stdout } = await cli(['--help']);
    const commands = [...stdout.split(/Commands:|Examples:/)[1].matchAll(/^ {2}(?!help)(\w+)/gm)];
    expect(commands.length).toBeGreaterThan(8);
    for (const [, name] of commands) {
      expect((await cli([name, '--help'])).stdout).toContain(`Usage: topiclog ${name}`);
      expect(textOf(ROOT, 'docs/commands.md')).toContain(`\n## ${name}\n`);
    }
  });

  test.each([
    [[], /Usage: topiclog/],
    [['rout'], /Did you mean route\?/],
    [['\x1b[2J'], /unknown command '\\u001b\[2J'/],
    [['route'], /missing required argument/],
    [['dead', 'purge'], /missing required argument 'sink'/],
    [['run', '--drain', '30'], /with its unit/],
    [['check', '-c', 'no.yaml'], /^no.yaml: there is no such config file/],
    [['route', 'a'.repeat(256)], /at most 255 bytes/],
    [['route', '{}', '--source', 'legcy'], /did you mean "legacy"\?/],
    [['backlog', 'purge', 'no/such'], /there is no sink "no\/such"/],
  ])('%j exits 2 with its cause', async (args, cause) => {
    const { code, stdout, stderr } = await cli(args);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(cause);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test('the config is named before or after the command, or in the environment', async () => {
    const cwd = scratch({ 'other.yaml': CONFIG });
    for (const result of [
      await runCli(['-c', 'other.yaml', 'check'], { cwd }),
      await runCli(['check', '--config=other.yaml'], { cwd }),
      await runCli(['check'], { cwd, env: { TOPICLOG_CONFIG: 'other.yaml' } }),
    ]) {
      expect(result.stdout).toMatch(/^other.yaml is ok/);
    }
  });

  test.each(['run', 'status', 'tail', 'check'])(
    '%s in the wrong folder says so and leaves nothing',
    async (name) => {
      const cwd = scratch();
      expect(await runCli([name], { cwd })).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('init'),
      });
      expect(readdirSync(cwd)).toEqual([]);
    },
  );

  test.each([['--help'], ['route', 'a.b'], ['status', '--watch']])(
    '%s ends cleanly on a closed pipe',
    async (...args) => {
      const { child, exited } = startCli(args, { cwd: scratch({ 'topiclog.yaml': CONFIG }) });
      child.stdout?.destroy();
      expect(await exited).toMatchObject({ code: 0, stderr: '' });
    },
  );
});

describe('route', () => {
  test('broken JSON goes as text, as it would from a source, and the cause is said', async () => {
    const { code, stdout, stderr } = await cli(['route', '{"level":', '--json']);
    expect({ code, key: JSON.parse(stdout).key }).toEqual({ code: 0, key: 'app.info.common' });
    expect(stderr).toMatch(/start like JSON but are not valid/);
  });

  test('--json gives the queues and their bindings', async () => {
    const { stdout } = await cli(['route', '{"system":"core","level":50,"ms":900}', '--json']);
    expect(JSON.parse(stdout)).toEqual({
      key: 'core.error.common',
      queues: [
        { name: 'errors', bindings: ['*.error.*', 'core.#'] },
        { name: 'slow', bindings: ['#'] },
      ],
    });
  });

  test('it names the condition that failed, and keeps text from acting on the terminal', async () => {
    const { code, stdout } = await cli(['route', '{"system":"\\u001b[2J","ms":12}']);
    expect(code).toBe(0);
    expect(stdout.split('\n')).toEqual([
      '\\u001b[2J.info.common',
      expect.stringMatching(/no +slow +matched by "#": needs ms .*500, but ms is 12/),
      '  no queue takes it, so it is discarded',
      '',
    ]);
  });

  test("for an AMQP source it says when a message's own routing key wins", async () => {
    const config = CONFIG.replace(
      'sources:',
      'sources:\n  broker: { type: amqp, url: "amqp://127.0.0.1", queue: logs }',
    );
    const { stdout, stderr } = await cli(['route', '{"level":50}', '--source', 'broker'], config);
    expect(stdout).toMatch(/^app.error.common\n/);
    expect(stderr).toContain('named exchange keeps its own routing key');
  });

  test("--source applies that source's format and defaults", async () => {
    expect((await cli(['route', 'level=error', '--source', 'legacy'])).stdout).toMatch(
      /^legacy.error.common\n/,
    );
  });
});

describe('check', () => {
  test('it runs the tests, and explains each that fails', async () => {
    const tests = `tests:
  - { key: core.info.common, queues: errors }
  - { record: { ms: 900, level: 50 }, key: app.error.common, queues: [slow, errors] }
  - { record: "level=warn", source: legacy, key: legacy.warn.common, queues: [] }
  - { record: ERROR, queues: [errors] }
  - { name: slow calls, record: { ms: 499 }, queues: [slow] }
  - { record: { level: 40 }, key: app.error.common, queues: [] }
`;
    const { code, stdout, stderr } = await cli(['check'], CONFIG + tests);
    expect(code).toBe(1);
    expect(stdout).toContain('2 of 6 tests failed');
    expect(stderr).toMatch(
      /^topiclog.yaml:16:5: test "slow calls" failed: .* reach \[slow\], not \[\]\n.*ms is 499/,
    );
    expect(stderr).toContain(':17:5: test 6 failed: expected the key app.error.common, not app.warn.common');
  });

  test('a warning fails it only with --strict', async () => {
    const config = CONFIG.replace('core.#', 'core');
    const stderr = expect.stringMatching(/^topiclog.yaml:5:29: warning: "core" is too short/);
    expect(await cli(['check'], config)).toMatchObject({ code: 0, stderr });
    expect(await cli(['check', '--strict'], config)).toMatchObject({ code: 1, stderr });
  });
});

test('init writes a config that passes, and replaces none unasked', async () => {
  const cwd = scratch({ 'topiclog.yaml': 'mine' });
  expect(await runCli(['init'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--force'),
  });
  expect(textOf(cwd, 'topiclog.yaml')).toBe('mine');

  await runCli(['init', '-c', 'etc/new.yaml'], { cwd });
  expect(await runCli(['check', '--strict', '-c', 'etc/new.yaml'], { cwd })).toMatchObject({ code: 0 });
  expect(linesOf(cwd, 'etc/new.yaml')[0]).toContain(join(ROOT, 'config/topiclog.schema.json'));
});

test('demo shows where each key went, and leaves nothing behind', async () => {
  const cwd = scratch();
  const { code, stdout, stderr } = await runCli(['demo'], { cwd, env: { TMPDIR: cwd } });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain('order placed');
  expect(stdout).toMatch(/key +logs\/keep.log +collector +console +logs\/rest.log/);
  expect(stdout).toMatch(/core.info.common +2 +2 +2 +-/);
  expect(stdout).toMatch(/biz.error.common +1 +1 +- +-/);
  expect(stdout).toMatch(/biz.warn.common +- +- +- +1/);
  const searched = stdout.slice(stdout.indexOf('$ topiclog search'));
  expect(searched).toContain('card declined');
  expect(searched).toContain('database unreachable');
  expect(searched).not.toContain('order placed');
  expect(readdirSync(cwd)).toEqual([]);
});

import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { startServer } from '../support/collector.js';
import { freePort, linesOf, runCli, startDaemon, textOf, until } from '../support/index.js';
import { ADMIN, ask, KEEP, many, SOURCE, startAdmin } from './support.js';

const PLAIN = ADMIN + SOURCE + KEEP;

async function start(...args: Parameters<typeof startAdmin>) {
  const admin = await startAdmin(...args);
  const { cwd, url, daemon, snapshot } = admin;
  await admin.logIn();
  const cli = async (...words: string[]) => (await runCli(words, { cwd })).stdout;

  /** Waits for just these problems, each as "kind subject", then checks that /healthz and /metrics agree. */
  async function shows(health: string, ...expected: string[]) {
    const named = (problems) => problems.map(({ kind, subject }) => `${kind} ${subject ?? ''}`.trim());
    return until(async () => {
      const { problems } = (await snapshot()).status;
      expect(named(problems)).toEqual(expected);
      const probe = JSON.parse((await ask(`${url}/healthz`)).text);
      expect([probe.status, ...named(probe.problems)]).toEqual([health, ...expected]);
      const series = (await ask(`${url}/metrics`)).text.matchAll(
        /^topiclog_problem\{kind="(\w+)"(?:.*"(.+)")?\} 1$/gm,
      );
      expect(named([...series].map(([, kind, subject]) => ({ kind, subject }))).sort()).toEqual(
        expected.toSorted(),
      );
      return problems.map(({ detail }) => detail);
    });
  }

  function reload(text: string) {
    writeFileSync(join(cwd, 'topiclog.yaml'), text);
    daemon.child.kill('SIGHUP');
  }
  return { ...admin, cli, shows, reload };
}

test('discarded records are a problem until each of their keys is bound', async () => {
  const { send, call, shows, cli } = await start();
  await send(...many(5, { system: 'mail' }), ...many(2, { system: 'pay' }));
  const [detail] = await shows('ok', 'discarding');
  expect(detail).toMatch(/^7 records; no queue takes "mail.info.common", "pay.info.common"/);
  expect(await cli('status')).toContain(`WARNING   Records are discarded: ${detail}`);
  await call('bind', { queue: 'keep', pattern: 'mail.#', bound: true });
  expect((await shows('ok', 'discarding'))[0]).toMatch(/^2 records; no queue takes "pay.info.common";/);
  await call('bind', { queue: 'keep', pattern: 'pay.#', bound: true });
  await shows('ok');
});

test('a failed reload is a problem, with its cause, until the file is mended or restored', async () => {
  const { url, shows, reload, cli, snapshot } = await start();
  const { startedAt } = (await snapshot()).status;
  reload(PLAIN.replace('bindings', 'bindigns'));
  const [detail] = await shows('degraded', 'reloadFailed');
  expect(detail).toMatch(/topiclog.yaml:6:5: .*did you mean "bindings"/);
  expect(JSON.parse(await cli('status', '--json')).problems).toEqual([
    { kind: 'reloadFailed', severity: 'error', subject: null, title: 'The reload failed', detail },
  ]);
  expect(await ask(`${url}/healthz`)).toMatchObject({
    status: 200,
    text: expect.not.stringContaining('yaml'),
  });
  expect((await snapshot()).status.reloadedAt).toBeNull();
  reload(PLAIN);
  await shows('ok');
  expect((await snapshot()).status).toMatchObject({ startedAt, reloadedAt: expect.any(Number) });

  reload(PLAIN.replace('listen: 0', 'listen: hunter2'));
  expect((await shows('degraded', 'reloadFailed'))[0]).toMatch(/1:18: admin.listen: the value is not a port/);
  reload(PLAIN);
  await shows('ok');

  const taken = new URL(await startServer(() => {})).port;
  reload(PLAIN.replace('sources:\n', `sources:\n  other: { type: tcp, listen: ${taken} }\n`));
  expect((await shows('degraded', 'reloadFailed'))[0]).toContain('the port is taken');
});

test('a secret on a mistyped line is not in the cause of a failed reload', async () => {
  const { daemon, shows, reload, cli } = await start();
  const password = (value: string) => `admin:\n  listen: 0\n  password: ${value}\n${SOURCE}${KEEP}`;
  const sink =
    '      api: { type: http, url: "http://127.0.0.1:1", headers: { Authorization:Bearer hunter2 } }\n';
  async function fails(text: string, cause: RegExp) {
    reload(text);
    await until(async () => expect((await shows('degraded', 'reloadFailed'))[0]).toMatch(cause));
    expect((await shows('degraded', 'reloadFailed'))[0]).not.toContain('hunter2');
  }
  await fails(password('*hunter2'), /3:13: a leading \* starts an alias/);
  await fails(password('|hunter2'), /3:14: bad YAML/);
  await fails(PLAIN.replace('password: open sesame', 'password:hunter2'), /write "password: "/);
  await fails(PLAIN + sink, /Authorization.* has no value/);
  expect(daemon.output.stderr).not.toContain('hunter2');
  await fails(PLAIN.replace('open sesame', 'abc,hunter2'), /1:35: unknown option; use one of/);

  // The commands still reach the daemon whose file does not load.
  await cli('pause', 'keep/file');
  await shows('degraded', 'reloadFailed', 'sinkPaused keep/file');
});

test('a source that cannot connect is a problem until it leaves the config', async () => {
  const broker = `127.0.0.1:${await freePort()}`;
  const source = `  orders: { type: amqp, url: "amqp://me:hunter2@${broker}", queue: q }\n`;
  const { shows, reload, cli } = await start(ADMIN + SOURCE + source + KEEP);
  const [detail] = await shows('degraded', 'sourceFailing orders');
  expect(detail).toContain(`ECONNREFUSED ${broker}`);
  const shown = await cli('status');
  expect(shown).toContain(`ERROR     Source orders is failing: ${detail}`);
  expect(shown).not.toContain('hunter2');
  reload(PLAIN);
  await shows('ok');
});

test('files that cannot be read are a problem until each can be, or is gone', async () => {
  const packed = gzipSync(Array.from({ length: 5000 }, (_, n) => `line ${n}\n`).join(''));
  const source = '  app: { type: file, paths: [logs/a.log, logs/*.gz], defaults: { system: core } }\n';
  const { cwd, shows, snapshot } = await start(ADMIN + SOURCE + source + KEEP, {
    'logs/cut.gz': packed.subarray(0, -100),
  });
  const error = async () => (await snapshot()).status.sources.app.error;
  expect((await shows('degraded', 'sourceFailing app'))[0]).toMatch(/cut.gz: it is not gzip data/);
  // Root may read any file, but not through a link that leads to itself.
  symlinkSync('a.log', join(cwd, 'logs/a.log'));
  await until(async () => expect(await error()).toContain('(and 1 more)'));
  rmSync(join(cwd, 'logs/a.log'));
  await until(async () => expect(await error()).toMatch(/^(?!.*more\)).*cut.gz/));
  writeFileSync(join(cwd, 'logs/cut.gz'), packed);
  await shows('ok');
});

test('a gap is a problem, also while nothing runs', async () => {
  const source = '  app: { type: file, paths: logs/a.log, defaults: { system: core } }\n';
  const { cwd, daemon, cli } = await start(ADMIN + SOURCE + source + KEEP, { 'logs/a.log': 'first line\n' });
  await until(() => linesOf(cwd, 'keep.log').length === 1);
  await daemon.stop();
  writeFileSync(join(cwd, 'logs/a.log'), 'new\n');
  await cli('run', '--once');
  expect(JSON.parse(await cli('status', '--json')).problems).toMatchObject([
    { kind: 'sourceGap', subject: 'app', detail: expect.stringContaining('was truncated') },
  ]);
});

test('failing steps are a problem, with the cause, until those steps change', async () => {
  const top = 'steps: [{ module: ./bad.mjs }]\n';
  const ofQueue = '    steps: [{ module: ./bad.mjs }]\n';
  const { send, shows, reload } = await start(top + PLAIN + ofQueue, {
    'bad.mjs': 'export default () => { throw new Error("no luck"); };',
  });
  await send(...many(3, { system: 'core' }));
  for (const detail of await shows('ok', 'sourceStepsFailing web', 'sinkStepsFailing keep/file'))
    expect(detail).toMatch(/^3 failures; .*\(module\) failed: .*no luck/);
  reload(top + PLAIN);
  await shows('ok', 'sourceStepsFailing web');
  reload(PLAIN);
  await shows('ok');
});

test('a paused sink shows what its ttl drops, and a full backlog what it turns away', async () => {
  const { send, call, shows, reload } = await start(`${PLAIN}    ttl: 50ms\n`);
  await call('pause', { sink: 'keep/file', paused: true });
  await send(...many(4, { system: 'core' }));
  await until(async () =>
    expect(await shows('ok', 'sinkPaused keep/file', 'sinkDropping keep/file')).toEqual([
      '0 waiting; 4 dropped in all past its ttl',
      '4 records; the oldest are past its ttl',
    ]),
  );
  reload(`${PLAIN}    maxSize: 4KiB\n    overflow: drop-newest\n`);
  await shows('ok', 'sinkPaused keep/file');
  await send(...many(1000, { system: 'core' }));
  expect((await shows('ok', 'sinkPaused keep/file', 'sinkDropping keep/file'))[1]).toContain('the newest');
  reload(`${PLAIN}    maxSize: 2KiB\n`);
  await shows('unhealthy', 'spoolFull', 'sinkPaused keep/file');
  await call('pause', { sink: 'keep/file', paused: false });
  await shows('ok');
});

test('a pause outlasts a kill, is lifted with nothing running, and goes with its sink', async () => {
  const { cwd, daemon, send, call, cli } = await start();
  await call('pause', { sink: 'keep/file', paused: true });
  await send({ system: 'core' });
  await daemon.stop('SIGKILL');
  const again = await startDaemon({ cwd });
  expect(again.output.stderr).toContain('keep/file is still paused; "topiclog resume keep/file"');
  await again.stop();
  expect(await cli('status')).toContain('keep/file is paused: 1 waiting');
  expect(await runCli(['resume', 'keep/flie'], { cwd })).toMatchObject({ code: 2 });
  await cli('resume', 'keep/file');
  await cli('run', '--once');
  expect(linesOf(cwd, 'keep.log')).toHaveLength(1);

  await cli('pause', 'keep/file');
  writeFileSync(join(cwd, 'topiclog.yaml'), PLAIN.replace('file:', 'other:'));
  await cli('run', '--once');
  writeFileSync(join(cwd, 'topiclog.yaml'), PLAIN);
  expect(JSON.parse(await cli('status', '--json')).problems).toEqual([]);
});

test("a binding that would match nothing is refused with check's cause, unless a test vouches for it", async () => {
  const idle = ['pay*', 'pay..error', '*.ERROR.*', 'a.#, b.#', 'pay', 'error.#'];
  const { cwd, call, reload } = await start(PLAIN, {
    'idle.yaml': KEEP.replace('["core.#"]', JSON.stringify(idle)),
  });
  const { stderr } = await runCli(['check', '-c', 'idle.yaml'], { cwd });
  for (const pattern of idle) {
    const { status, body } = await call('bind', { queue: 'keep', pattern, bound: true });
    expect(status).toBe(400);
    expect(stderr).toContain(`warning: ${body.error}\n`);
  }
  expect(textOf(cwd, 'topiclog.yaml')).toBe(PLAIN);
  reload(`${PLAIN}tests: [{ key: pay, queues: [keep] }]\n`);
  expect(await call('bind', { queue: 'keep', pattern: 'pay', bound: true })).toMatchObject({ status: 200 });
});

test('a file that is restored right after an edit is followed', async () => {
  const { cwd, call, snapshot } = await start();
  await call('bind', { queue: 'keep', pattern: 'mail.#', bound: true });
  writeFileSync(join(cwd, 'topiclog.yaml'), PLAIN);
  await until(async () => expect((await snapshot()).topology.queues[0].bindings).toEqual(['core.#']));
});

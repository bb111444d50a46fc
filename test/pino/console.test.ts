// An app's console is its own.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { appFolder, upTo, withDestination, withTransport } from '../support/apps.js';
import { linesOf, startDaemon, startProcess, textOf, until } from '../support/index.js';

const screen = { type: 'console' };
const file = { type: 'disk', path: 'out.log' };
const taking = (sinks: object, more = {}) => ({ bindings: ['#'], sinks, ...more });
const ONLY = { queues: { all: taking({ screen }) } };
const BOTH = { queues: { all: taking({ screen, file }) } };

const appWith = (config: object) =>
  appFolder({ 'topiclog.yaml': JSON.stringify({ spool: { dir: 'spool' }, ...config }) });
const parsed = (text: string) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const messages = (text: string) => parsed(text).map(({ msg }) => msg);

const LIBRARY = `import { open } from 'topiclog';
  const pipeline = await open();
  const log = { info: (msg) => pipeline.publish('app.info.common', { msg }) };`;
/** It logs each line of its stdin. */
const ECHO = `for await (const line of (await import('node:readline')).createInterface(process.stdin)) log.info(line);`;

test.each([
  ['a destination', withDestination()],
  ['a transport', withTransport()],
  ['publish', LIBRARY],
])('with %s, each app prints its own records and no others', async (_, setUp) => {
  const app = appWith(BOTH);
  const server = app.start(setUp + ECHO);
  server.child.stdin?.write('first\n');
  await until(() => app.records().length === 1);
  const job = await app.run(`${setUp} log.info('job');`);
  await until(() => app.records().length === 2);
  server.child.stdin?.end('last\n');
  expect([messages(job.stdout), job.stderr]).toEqual([['job'], '']);
  expect(messages((await server.exited).stdout)).toEqual(['first', 'last']);
  expect(messages(textOf(app.cwd, 'out.log'))).toEqual(['first', 'job', 'last']);
});

test.each([
  ['a destination', withDestination()],
  ['publish', LIBRARY],
])('with %s, a record is printed before the call returns, and never again', async (_, setUp) => {
  const app = appWith(BOTH);
  const killed = await app.run(
    `${setUp} await log.info('a'); log.info('b'); process.kill(process.pid, 'SIGKILL');`,
  );
  expect(messages(killed.stdout)).toEqual(['a', 'b']);
  expect(await app.cli('run', '--once')).toMatchObject({ code: 0, stdout: '' });
  expect(app.records()[0].msg).toBe('a');
});

test('a daemon prints only for apps with deliver: false, and no app prints for those', async () => {
  const app = appWith(BOTH);
  expect((await app.run(`${withDestination({ deliver: false })} log.info('left');`)).stdout).toBe('');
  const other = await app.run(`${withDestination()} log.info('own');`);
  expect(messages(other.stdout)).toEqual(['own']);
  expect(other.stderr).toContain('all/screen is still owed 1 record, kept in the spool for "topiclog run"');
  const daemon = await startDaemon(app);
  expect(messages((await app.run(`${withDestination()} log.info('beside');`)).stdout)).toEqual(['beside']);
  await until(() => app.records().length === 3);
  expect(messages((await daemon.stop()).stdout)).toEqual(['left']);
});

test('what 0.1.0 left in an inbox was not printed, so the command prints it', async () => {
  const app = appWith(BOTH);
  mkdirSync(join(app.cwd, 'spool/inbox'), { recursive: true });
  const old = '{"inbox":{"keyed":false,"levels":{},"overflowed":0}}\n{"msg":"old"}\n';
  writeFileSync(join(app.cwd, 'spool/inbox/1-1-a.000000000.log'), old);
  expect(messages((await app.cli('run', '--once')).stdout)).toEqual(['old']);
});

test('an app prints the same bytes as the command, through keys, steps and every queue option', async () => {
  const app = appWith({
    redact: ['password'],
    steps: [{ drop: { n: 3 } }, { set: { type: 'slow' }, when: { n: { gte: 8 } } }, { mask: ['email'] }],
    queues: {
      slow: { bindings: ['*.*.slow'], redact: ['n'], sinks: { screen: { ...screen, includeKey: true } } },
      errors: {
        bindings: ['*.error.*'],
        where: { n: { lt: 2 } },
        sinks: { screen: { ...screen, format: 'pretty' } },
      },
      some: { bindings: ['*.warn.common'], sample: { rate: 0.5, by: 'n' }, sinks: { screen } },
      rest: { steps: [{ set: { queue: 'rest' } }], sinks: { screen: { ...screen, stream: 'stderr' } } },
    },
    unrouted: 'rest',
  });
  const { stdout, stderr } = await app.run(`${withDestination({ sync: false })}
    const both = pino({}, pino.multistream([stream, pino.destination({ dest: 'in.log', sync: true })]));
    for (let n = 0; n < 10; n++) for (const level of ['info', 'warn', 'error']) both[level]({ n, password: 'hunter2' }, 'to ann@example.com');`);
  const command = await app.cli('run', '--once', 'in.log');
  const sorted = (text: string) =>
    text
      .split('\n')
      .filter((line) => line.includes('password'))
      .sort();
  expect(sorted(stdout)).toEqual(sorted(command.stdout));
  expect(sorted(stderr)).toEqual(sorted(command.stderr));
  expect(stdout).toMatch(/ERROR app\.error\.common.*"n":"\[Redacted\]".*"logKey":"app\.info\.slow"/s);
  expect(sorted(stderr).filter((line) => line.includes('"queue":"rest"'))).toHaveLength(12);
  expect(stdout + stderr).not.toMatch(/hunter2|ann@|"n":3/);
});

test("a queue of consoles takes turns in the app, and a console that stands in for another sink is the owner's", async () => {
  const app = appWith({
    queues: {
      turns: taking({ screen, errors: { ...screen, stream: 'stderr' } }, { delivery: 'shared' }),
      safe: taking({ file, screen }, { delivery: 'failover' }),
    },
  });
  const { stdout, stderr } = await app.run(`${withDestination()} for (const n of 'abcd') log.info(n);`);
  expect([messages(stdout), messages(stderr)]).toEqual([
    ['a', 'c'],
    ['b', 'd'],
  ]);
  expect(app.records()).toHaveLength(4);
});

test('a module step may log', async () => {
  const app = appWith({ ...ONLY, steps: [{ module: './step.cjs' }] });
  writeFileSync(
    join(app.cwd, 'step.cjs'),
    "module.exports = (record) => { if (record.msg === 'a') log.info('from the step'); return { ...record, seen: true }; };",
  );
  const { stdout } = await app.run(`${withDestination()} globalThis.log = log; log.info('a');`);
  expect(parsed(stdout)).toMatchObject([
    { msg: 'a', seen: true },
    { msg: 'from the step', seen: true },
  ]);
});

describe('a config that only prints', () => {
  test.each([
    ['a destination', withDestination()],
    ['an object with no spool.dir', withDestination({ config: ONLY })],
    ['publish', LIBRARY],
  ])('needs no spool or thread with %s', async (_, setUp) => {
    const app = appWith(ONLY);
    const { stdout, stderr } = await app.run(`process.on('worker', () => console.error('a thread')); ${setUp}
      await log.info('a'); await new Promise((done) => setTimeout(done, 50));`);
    expect([messages(stdout), stderr]).toEqual([['a'], '']);
    expect(readdirSync(app.cwd).sort()).toEqual(['app-0.mjs', 'node_modules', 'topiclog.yaml']);
  });

  test('with stdout closed, fails a flush but no publish', async () => {
    const closed = appWith(ONLY).start(`${withDestination()}
      const pipeline = await (await import('topiclog')).open();
      await process.stdin.toArray();
      log.info('a');
      await pipeline.publish('app.info.common', 'b');
      log.flush((error) => console.error(error.message));`);
    closed.child.stdout?.destroy();
    closed.child.stdin?.end();
    expect(await closed.exited).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/the console was closed\n$/),
    });
  });

  test('still serves subscribe, and names a key that no queue takes', async () => {
    const app = appWith({ queues: { all: taking({ screen }, { bindings: ['app.#'] }) } });
    const { stdout, stderr } = await app.run(`${LIBRARY}
      await pipeline.publish('stray', {});
      const seen = pipeline.subscribe('app.#');
      await log.info('a');
      for await (const { key } of seen) { console.error(key); break; }
      await pipeline.close();`);
    expect(messages(stdout)).toEqual(['a']);
    expect(stderr).toMatch(/^topiclog: no queue takes the key "stray".*\napp.info.common\n$/);
  });

  test('follows its file to a disk sink and back, and tells of a version that is broken', async () => {
    const app = appWith(ONLY);
    const server = app.start(`${withDestination()} setInterval(() => log.info('tick'), 20);`);
    const change = (config: object) =>
      writeFileSync(join(app.cwd, 'topiclog.yaml'), JSON.stringify({ spool: { dir: 'spool' }, ...config }));
    await until(() => server.output.stdout !== '');
    change({ queues: 5 });
    await until(() => server.output.stderr.includes('the reload failed'));
    expect(existsSync(join(app.cwd, 'spool'))).toBe(false);
    change({ queues: { all: taking({ file, screen: { ...screen, includeKey: true } }) } });
    await until(() => app.records().length > 0 && server.output.stdout.includes('logKey'));
    change(ONLY);
    await until(() => !parsed(server.output.stdout).pop().logKey);
    const times = parsed((await server.stop()).stdout).map(({ time }) => time);
    expect(times).toEqual([...new Set(times)].sort());
  });
});

test('a record that the app did not print is not lost when only a console takes it later', async () => {
  const queues = (sinks: object) => ({
    info: { bindings: ['*.info.*'], sinks: { screen } },
    warn: { bindings: ['*.warn.*'], sinks },
  });
  const app = appWith({ queues: queues({ file }) });
  await app.run(
    `${withDestination()} log.info('printed'); log.warn('not yet'); process.kill(process.pid, 'SIGKILL');`,
  );
  writeFileSync(
    join(app.cwd, 'topiclog.yaml'),
    JSON.stringify({ spool: { dir: 'spool' }, queues: queues({ screen }) }),
  );
  expect(messages((await app.cli('run', '--once')).stdout)).toEqual(['not yet']);
});

describe('stdout', () => {
  const COUNT = 3000;
  async function redirected(redirection: string, drain: string, before = '') {
    const app = appWith(BOTH);
    writeFileSync(
      join(app.cwd, 'app.mjs'),
      `${withDestination({ drain })}
      for (let n = 0; n < ${COUNT}; n++) log.info({ n }, 'é'.repeat(n % 500 ? 50 : 50_000));
      (await import('node:fs')).writeFileSync('logged', '');
      log.flush((error) => console.error('flush:', error?.message));`,
    );
    const script = `set -o pipefail; ${before} "${process.execPath}" app.mjs ${redirection}`;
    const result = await startProcess('bash', ['-c', script], app).exited;
    expect(result.code).toBe(0);
    await app.cli('run', '--once');
    expect(linesOf(app.cwd, 'out.log')).toHaveLength(COUNT);
    return result;
  }

  test('that is closed is reported once', async () => {
    const { stderr } = await redirected('| head -n 1', '5s');
    expect(stderr).toBe('topiclog: stdout was closed, and gets no more records\nflush: undefined\n');
  });

  test('that is not read until the app has gone on loses nothing', async () => {
    const { stdout, stderr } = await redirected('| (until [ -e logged ]; do sleep 0.05; done; cat)', '30s');
    expect(parsed(stdout).map(({ n }) => n)).toEqual(upTo(COUNT));
    expect(stderr).toContain('flush: undefined');
  });

  test.each([
    ['is never read', '>stalled', 'mkfifo stalled; exec 3<>stalled;'],
    ['is on a full disk', '>/dev/full', ''],
  ])('that %s fails a flush, and lets the app end', async (_, redirection, before) => {
    const { stderr } = await redirected(redirection, '200ms', before);
    expect(stderr).toMatch(/flush: stdout has not taken all records.*stdout did not take [\d,]+ lines/s);
  });
});

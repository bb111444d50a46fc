// Installs the package as users do, in folders outside the checkout. It needs the npm registry.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN, clientOf, retaining, urlIn } from '../admin/support.js';
import { TO_FILE, withDestination, withTransport } from '../support/apps.js';
import { linesOf, ROOT, scratch, startProcess, until } from '../support/index.js';

const NOBODY = 65534;
const CONSUMER = `
import pino from 'pino';
import { type Config, open, type Sink, TopicExchange } from 'topiclog';
import { destination } from 'topiclog/pino';
import { capture } from 'topiclog/testing';
import { TopiclogTransport } from 'topiclog/winston';
import { createLogger } from 'winston';

const config: Config = { spool: { dir: 's' }, queues: { a: { sinks: { b: { type: 'disk', path: 'a.log' } } } } };
// @ts-expect-error: a disk sink needs its path
export const bad: Config = { queues: { a: { sinks: { b: { type: 'disk' } } } } };
export const sink: Sink = { deliver: (batch) => (batch.count > 0 ? { kind: 'delivered' } : undefined) };
export const queues: readonly string[] = new TopicExchange<string>().route('a.b');
pino({}, destination({ config, sync: false }));
const logs = capture({ config });
pino(logs);
createLogger({ transports: [new TopiclogTransport({ config, level: 'warn' }), new TopiclogTransport({ stream: logs })] });
export const numbers: number[] = logs.records<{ n: number }>('a').map(({ record }) => record.n);
export async function first(): Promise<number | undefined> {
  await using pipeline = await open({ config });
  for await (const { record } of pipeline.subscribe<{ n: number }>('#')) return record.n;
  return undefined;
}`;
const FILES = {
  'package.json': '{ "private": true }',
  'destination.mjs': `${withDestination()} log.info('destination');`,
  'transport.mjs': `${withTransport()} log.info('transport');`,
  'library.mjs':
    "import { open } from 'topiclog'; const p = await open(); await p.publish('a', 'library'); await p.close();",
  'require.cjs': `require('pino')({}, require('topiclog/pino').destination()).info('require');
    new (require('topiclog').TopicExchange)();`,
  'winston.mjs': `import winston from 'winston';
    import { capture } from 'topiclog/testing';
    import { TopiclogTransport } from 'topiclog/winston';
    const logs = capture();
    logs.write('winston\\n');
    winston.createLogger({ transports: [new TopiclogTransport()] }).info(logs.records('all')[0].record.msg);`,
  'consumer.mts': CONSUMER,
  'consumer.cts': CONSUMER,
};
const SCRIPTS = ['destination.mjs', 'transport.mjs', 'library.mjs', 'require.cjs', 'winston.mjs'];

const run = (cwd: string, command: string, args: string[], uid?: number) =>
  execFileSync(command, args, { cwd, uid, gid: uid, encoding: 'utf8', stdio: 'pipe' });
const tool = (cwd: string, name: string, ...args: string[]) =>
  run(cwd, join(ROOT, 'node_modules/.bin', name), args);
const messagesIn = (cwd: string) =>
  linesOf(cwd, 'out.log')
    .map((line) => JSON.parse(line))
    .map(({ msg, message }) => msg ?? message);

const top = mkdtempSync(join(tmpdir(), 'topiclog-install-'));
const repository = join(top, 'repository');
const isRoot = process.getuid?.() === 0;
/** Another user may not reach the one that runs the tests, and then gets a copy. */
const isPrivate = isRoot && spawnSync(process.execPath, ['-v'], { uid: NOBODY }).status !== 0;
const node = isPrivate ? join(top, 'node') : process.execPath;
let packed: { filename: string; files: { path: string }[] };

beforeAll(() => {
  chmodSync(top, 0o755);
  if (isPrivate) cpSync(process.execPath, node);
  for (const file of run(ROOT, 'git', ['ls-files', '-z']).split('\0').slice(0, -1))
    cpSync(join(ROOT, file), join(repository, file));
  const git = (...args: string[]) =>
    run(repository, 'git', ['-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args]);
  git('init');
  git('add', '.');
  git('commit', '--no-verify', '-m', 'A copy');
  run(repository, 'npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--prefer-offline']);
  [packed] = JSON.parse(run(repository, 'npm', ['pack', '--json', '--silent', '--pack-destination', top]));
});
afterAll(() => rmSync(top, { recursive: true, force: true }));

test('the package holds only what it needs, and publint and arethetypeswrong find nothing', () => {
  const others = packed.files.map(({ path }) => path).filter((path) => !/^(dist\/|README\.md$)/.test(path));
  expect(others.sort()).toEqual([
    'LICENSE',
    'bin/package.json',
    'bin/topiclog.js',
    'config/topiclog.schema.json',
    'config/topiclog.yaml',
    'package.json',
  ]);
  expect(tool(top, 'publint', '--strict', '--level', 'warning', packed.filename)).toContain('All good');
  expect(
    tool(top, 'attw', packed.filename, '--entrypoints', '.', './pino', './winston', './testing'),
  ).toContain('No problems found');
});

describe.each(['tarball', 'git'])('installed from %s', (origin) => {
  const app = join(top, origin);

  beforeAll(() => {
    mkdirSync(app);
    for (const [name, text] of Object.entries(FILES)) writeFileSync(join(app, name), text);
    const source = origin === 'git' ? `git+file://${repository}` : join(top, packed.filename);
    run(app, 'npm', ['install', '--no-audit', '--prefer-offline', source, 'pino@10', '@types/node@20']);
    expect(existsSync(join(app, 'node_modules/winston'))).toBe(false);
    run(app, 'npm', ['install', '--no-audit', '--prefer-offline', 'winston@3']);
  });

  test.each(isRoot ? [undefined, NOBODY] : [undefined])('the command and each entry work (uid %s)', (uid) => {
    const cwd = scratch({ 'topiclog.yaml': TO_FILE });
    const command = join(app, 'node_modules/.bin/topiclog');
    chmodSync(cwd, 0o777);
    run(cwd, node, [command, 'send', 'a.b.c', 'send'], uid);
    for (const script of SCRIPTS) run(cwd, node, [join(app, script)], uid);
    expect(messagesIn(cwd)).toEqual(['send', 'destination', 'transport', 'library', 'require', 'winston']);
    run(cwd, node, [command, 'init', '-c', 'new.yaml'], uid);
    run(cwd, node, [command, 'check', '-c', 'new.yaml'], uid);
  });

  test('a strict TypeScript consumer compiles, as ESM and as CommonJS', () => {
    const flags =
      '--strict --exactOptionalPropertyTypes --noEmit --module node16 --target es2022 --lib esnext';
    expect(tool(app, 'tsc', ...flags.split(' '), 'consumer.mts', 'consumer.cts')).toBe('');
  });

  test.each(['destination', 'winston'])('a bundle of %s runs in another folder', (name) => {
    const cwd = scratch({ 'topiclog.yaml': TO_FILE });
    tool(
      app,
      'esbuild',
      `${name}.mjs`,
      '--bundle',
      '--platform=node',
      '--minify',
      `--outfile=${join(cwd, 'app.cjs')}`,
    );
    run(cwd, node, ['app.cjs']);
    expect(messagesIn(cwd)).toEqual([name]);
  });
});

// .ci/run installs these: the oldest of each line that `engines` admits and conda-forge has, and the newest.
describe('the same tarball under other runtimes', () => {
  const app = join(top, 'tarball');
  const command = join(app, 'node_modules/topiclog/bin/topiclog.js');
  const runtime = (name: string, version: string) => `/var/tmp/topiclog-${name}-${version}/bin/${name}`;

  test.each(['20.19.3', '20.20.0', '22.3.0', '26.10.0'])('Node %s runs all of it', async (version) => {
    const other = runtime('node', version);
    expect(run(app, other, ['-v']).trim()).toBe(`v${version}`);
    const cwd = scratch({ 'topiclog.yaml': TO_FILE, 'in.log': 'followed\n' });
    const daemon = startProcess(other, [command, 'run', 'in.log'], { cwd });
    await until(() => messagesIn(cwd).length === 1);
    expect((await daemon.stop()).code).toBe(0);
    for (const script of SCRIPTS) run(cwd, other, [join(app, script)]);
    expect(messagesIn(cwd)).toEqual([
      'followed',
      'destination',
      'transport',
      'library',
      'require',
      'winston',
    ]);
  });

  test.each(['20.19.3', '26.10.0'])('the console searches under Node %s', async (version) => {
    const cwd = scratch({ 'topiclog.yaml': ADMIN + retaining(), 'in.log': 'followed\n' });
    const { output } = startProcess(runtime('node', version), [command, 'run', 'in.log'], { cwd });
    const { logIn, post } = clientOf(String(await until(() => urlIn(output.stderr) || false)));
    await logIn();
    await until(async () => expect(await text(await post('search', {}))).toMatch(/"done".*followed/));
  });

  test.each([
    ['node', '18.20.5', [], 'this is Node 18.20.5, and topiclog needs ^20.19.0 || >=22.3.0'],
    ['deno', '2.8.0', ['run', '--allow-all'], 'Deno cannot load the addon that locks files; use Node'],
  ])('%s %s is told that it cannot', async (name, version, flags, message) => {
    const cwd = scratch({ 'topiclog.yaml': TO_FILE });
    const env = { DENO_NO_UPDATE_CHECK: '1' };
    const args = [...flags, command, 'run', '--once'];
    const { code, stderr } = await startProcess(runtime(name, version), args, { cwd, env }).exited;
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
  });
});

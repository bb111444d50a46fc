// An app's console and flush among the programs that apps run in: PM2, OpenTelemetry, and a read-only container.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { appFolder, upTo } from '../support/apps.js';
import { linesOf, ROOT, startProcess, textOf, until } from '../support/index.js';
import { pm2In } from './pm2.js';

const PRINTS = 'queues: { all: { bindings: ["#"], sinks: { screen: { type: console } } } }';
const PRINTS_AND_KEEPS = PRINTS.replace('screen:', 'file: { type: disk, path: out.log }, screen:');

/** Each record goes through topiclog and through plain pino. */
const WORKER = `
const pino = require('pino');
const options = { name: 'shop', timestamp: false };
const logs = [pino(options, require('topiclog/pino').destination()), pino(options)];
let n = 0;
const log = (msg) => { for (const each of logs) each.info({ n }, msg); n++; };
require('node:http').createServer().listen(0, '127.0.0.1', () => setInterval(log, 10, 'tick'));
process.on('SIGINT', () => { log('bye'); process.exit(); });`;

test.each([
  ['only prints', PRINTS],
  ['prints and keeps', PRINTS_AND_KEEPS],
])(
  "through a PM2 cluster's reload, with a config that %s, each worker's log is plain pino's",
  async (_, config) => {
    const app = appFolder({ 'topiclog.yaml': config, 'worker.cjs': WORKER });
    const { pm2, home } = pm2In(app.cwd);
    const logs = () =>
      readdirSync(join(home, 'logs'))
        .filter((name) => name.includes('-out'))
        .map((name) => linesOf(home, 'logs', name));
    const pidsIn = (lines: string[]) => [...new Set(lines.map((line) => JSON.parse(line).pid))];
    const haveLogged = (generations: number) =>
      until(() => logs().filter((lines) => pidsIn(lines).length === generations).length === 3);

    await pm2('start', 'worker.cjs', '--instances', '3');
    await haveLogged(1);
    await pm2('reload', 'worker');
    await haveLogged(2);
    await pm2('stop', 'worker');

    const printed: string[] = [];
    for (const lines of logs()) {
      for (const pid of pidsIn(lines)) {
        const own = lines.filter((line) => JSON.parse(line).pid === pid);
        const [ours, plain] = [0, 1].map((turn) => own.filter((_, index) => index % 2 === turn));
        // PM2 writes its files later, so an exit can cut plain pino's last lines too.
        expect(ours.slice(0, plain.length)).toEqual(plain);
        expect(ours.map((line) => JSON.parse(line).n)).toEqual(upTo(ours.length));
        printed.push(...ours);
      }
    }
    expect(pidsIn(printed)).toHaveLength(6);
    expect(textOf(home, 'pm2.log')).not.toContain('"shop"');
    if (config === PRINTS) return;
    expect((await app.cli('run', '--once')).stdout).toBe('');
    const kept = linesOf(app.cwd, 'out.log');
    expect(new Set(kept).size).toBe(kept.length);
    expect(kept).toEqual(expect.arrayContaining(printed));
    expect(kept.filter((line) => line.includes('bye'))).toHaveLength(6);
  },
);

/** Runs an app as a user other than root, in a folder that is mounted read-only. Both need root. */
function runReadOnly(config: string, setUp: string) {
  const { cwd } = appFolder();
  const folder = join(cwd, 'app');
  mkdirSync(folder);
  execFileSync('chmod', ['755', cwd]);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=1m,mode=777', 'tmpfs', folder]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', folder]));
  writeFileSync(join(folder, 'topiclog.yaml'), config);
  // The user changes once the code is loaded, as it may lie in a private folder.
  writeFileSync(
    join(folder, 'app.mjs'),
    `import pino from 'pino'; import { open } from 'topiclog'; import { destination } from 'topiclog/pino';
    process.setgid(61001); process.setuid(61001);
    try { ${setUp} } catch (error) { console.error(error.message); }`,
  );
  execFileSync('mount', ['-o', 'remount,ro', folder]);
  const script = `"${process.execPath}" app.mjs | cat`;
  return startProcess('bash', ['-c', script], { cwd: folder }).exited;
}

test.each([
  ['pino', "pino(destination()).info('hello');"],
  ['publish', "await (await open()).publish('app.info.common', 'hello');"],
])('in a read-only folder, %s prints, and names spool.dir where a spool is needed', async (_, setUp) => {
  expect(await runReadOnly(PRINTS, setUp)).toMatchObject({
    stdout: expect.stringContaining('"msg":"hello"'),
    stderr: '',
  });
  expect((await runReadOnly(PRINTS_AND_KEEPS, setUp)).stderr).toMatch(
    /^cannot use the spool in .*EROFS.*spool\.dir must be a folder that this user can write to\n$/,
  );
});

test.each([
  ['the logger', 'log.info("kept"); log.flush(done);'],
  [
    'a flush that was bound first',
    'const flush = log.flush.bind(log); log.child({}).info("kept"); flush(done);',
  ],
])("behind OpenTelemetry's instrumentation, a kill after the flush of %s loses nothing", async (_, code) => {
  const app = appFolder();
  symlinkSync(join(ROOT, 'node_modules/@opentelemetry'), join(app.cwd, 'node_modules/@opentelemetry'));
  const { stdout, signal } = await app.run(
    `new (require('@opentelemetry/instrumentation-pino').PinoInstrumentation)();
    const pino = require('pino');
    const log = pino(require('topiclog/pino').destination({ sync: false }));
    console.log(log[pino.symbols.streamSym].streams.length);
    const done = (error) => error || process.kill(process.pid, 'SIGKILL');
    ${code}`,
    { ending: 'cjs' },
  );
  expect([stdout, signal]).toEqual(['2\n', 'SIGKILL']);
  await app.cli('run', '--once');
  expect(app.records()).toMatchObject([{ msg: 'kept' }]);
});

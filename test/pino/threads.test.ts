import { expect, test } from 'vitest';
import { appFolder, TO_FILE, upTo, withDestination } from '../support/apps.js';
import { BIN, startProcess, until } from '../support/index.js';

/** Prints how many workers run, whenever that changes. */
const COUNTING = `
  let workers = 0;
  process.on('worker', (worker) => {
    console.log('workers', ++workers);
    worker.on('exit', () => console.log('workers', --workers));
  });
  process.stdin.resume();`;

const counts = (stdout: string) =>
  Array.from(stdout.matchAll(/^workers (\d+)/gm), ([, count]) => Number(count));

test('many configs and copies of the module share one thread and one exit handler', async () => {
  const configs = upTo(12).map((n) => [
    `${n}.yaml`,
    TO_FILE.replace('dir: spool', `dir: s${n}`).replace('out.log', `${n}.log`),
  ]);
  const app = appFolder(Object.fromEntries(configs));
  const { child, exited } = app.start(`${COUNTING}
    import { readFileSync } from 'node:fs';
    import { createRequire } from 'node:module';
    import vm from 'node:vm';
    import * as esm from 'topiclog/pino';
    const require = createRequire(import.meta.url);
    const file = require.resolve('topiclog/pino').replace(/\\.cjs$/, '-body.cjs');
    function anew() {
      delete require.cache[file];
      return require(file);
    }
    // As Jest does it: the context has Node's globals, but a process whose events never come.
    function inContext() {
      const globals = Object.getOwnPropertyNames(globalThis).filter((name) => !vm.runInNewContext('"' + name + '" in this'));
      const context = vm.createContext(Object.fromEntries(globals.map((name) => [name, globalThis[name]])));
      context.process = Object.create(process, { on: { value() {} } });
      const module = { exports: {} };
      vm.compileFunction(readFileSync(file, 'utf8'), ['module', 'require', '__filename'], { parsingContext: context })(module, createRequire(file), file);
      return module.exports;
    }
    const handlers = process.listenerCount('exit');
    const streams = ${JSON.stringify(upTo(12))}.map((n) => [inContext, anew, () => esm][n % 3]().destination({ config: n + '.yaml' }));
    console.log('handlers', process.listenerCount('exit') - handlers);
    for (const stream of streams) stream.write('{"n":0}\\n');
    process.stdin.on('end', () => streams.slice(1).forEach((stream) => stream.write('{"n":1}\\n')));
    await streams[0].close();`);
  await until(() => upTo(12).every((n) => app.records(`${n}.log`).length === 1));
  child.stdin?.end();
  const { code, stdout, stderr } = await exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain('handlers 1\n');
  expect(Math.max(...counts(stdout))).toBe(1);
  expect(upTo(12).map((n) => app.records(`${n}.log`).length)).toEqual(upTo(12).map((n) => (n === 0 ? 1 : 2)));
});

test('an app has a thread only while it owns the spool', async () => {
  const app = appFolder();
  const startDaemon = async () => {
    const daemon = startProcess(process.execPath, [BIN, 'run'], { cwd: app.cwd });
    await until(() => daemon.output.stderr.includes('running'));
    return daemon;
  };
  const daemon = await startDaemon();
  const { output } = app.start(`${withDestination()} ${COUNTING} setInterval(() => log.info('a'), 20);`);
  await until(() => app.records().length > 30);
  expect(counts(output.stdout)).toEqual([]);
  daemon.child.kill('SIGKILL');
  await daemon.exited;
  const before = app.records().length;
  await until(() => app.records().length > before + 30);
  expect(counts(output.stdout)).toEqual([1]);
  await startDaemon();
  await until(() => counts(output.stdout).at(-1) === 0);
});

test('an app that logs without a pause is delivered for meanwhile', async () => {
  const { code } = await appFolder().run(`${withDestination()}
    import { existsSync } from 'node:fs';
    while (!existsSync('out.log')) {
      log.info('a');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }`);
  expect(code).toBe(0);
});

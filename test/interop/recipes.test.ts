// Runs each recipe of docs/recipes.md as the page has it, with scratch folders in place of its absolute paths.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { appFolder, TO_FILE } from '../support/apps.js';
import { startCollector } from '../support/collector.js';
import { freePort, linesOf, ROOT, scratch, startProcess, textOf, until } from '../support/index.js';
import { runJest } from './jest.js';
import { pm2In } from './pm2.js';

const page = textOf(ROOT, 'docs/recipes.md');
/** The page's files, by the name in the first line of each. */
const FILES = Object.fromEntries(
  Array.from(page.matchAll(/```\w+\n((?:\/\/|#) ([\w.]+).*?)```/gs), ([, text, name]) => [name, text]),
);
const recipes: string[] = [];

function recipe(title: string, run: () => Promise<void>) {
  recipes.push(title);
  test(title, run);
}

function folderWith(names: string[], more: Record<string, string> = {}) {
  const app = appFolder({ ...Object.fromEntries(names.map((name) => [name, FILES[name]])), ...more });
  for (const name of ['pino-http', 'nestjs-pino', '@nestjs', 'vitest'])
    symlinkSync(join(ROOT, 'node_modules', name), join(app.cwd, 'node_modules', name));
  return app;
}

const serverFolder = () => folderWith(['server.mjs', 'topiclog.yaml', 'ecosystem.config.cjs']).cwd;
const recordsIn = (lines: string[]) => lines.filter(Boolean).map((line) => JSON.parse(line));
const urlsIn = (lines: string[]) => recordsIn(lines).map(({ req }) => req.url);

/** The environment of a server, and a client that waits for it to listen. */
async function site({ url }: { url: string }) {
  const env = { HOST: '127.0.0.1', PORT: String(await freePort()), COLLECTOR_URL: url };
  const headers = { authorization: 'Bearer s3cret', connection: 'close' };
  return {
    env,
    get: (path: string) => until(() => fetch(`http://${env.HOST}:${env.PORT}${path}`, { headers })),
  };
}

recipe('pino-http, with 5xx as errors', async () => {
  const collector = await startCollector();
  const { env, get } = await site(collector);
  const server = startProcess(process.execPath, ['server.mjs'], { cwd: serverFolder(), env });
  await get('/');
  await get('/broken');
  const { code, stdout, stderr } = await server.stop();
  expect([code, stderr, urlsIn(stdout.split('\n'))]).toEqual([0, '', ['/', '/broken']]);
  expect(recordsIn(collector.accepted())).toMatchObject([
    { level: 50, req: { url: '/broken', headers: { authorization: '[Redacted]' } } },
  ]);
});

/** Runs the Dockerfile's command as a runtime would: in namespaces of its own, where only the volume is writable. */
function startContainer(cwd: string, env: Record<string, string>, volume?: string) {
  const [, name, path] = /^ENV (\w+)=(.*)\nVOLUME \2$/m.exec(page) ?? [];
  const [, ...args] = JSON.parse(/^CMD (.*)/m.exec(page)?.[1] ?? '');
  const script = `set -e
    [ -z "$VOLUME" ] || mount --bind "$VOLUME" "$VOLUME"
    for folder in / . /tmp; do mount -o remount,bind,ro "$(findmnt -no TARGET -T "$folder")"; done
    [ ! -w . ] && [ ! -w /tmp ] && exec "$@"`;
  return startProcess(
    'unshare',
    ['--map-root-user', '--mount', 'sh', '-c', script, 'sh', process.execPath, ...args],
    {
      cwd,
      env: { ...env, [name]: volume ?? path, VOLUME: volume ?? '' },
    },
  );
}

recipe('A container', async () => {
  const [cwd, volume, collector] = [serverFolder(), scratch(), await startCollector(() => 503)];
  const { env, get } = await site(collector);
  const first = startContainer(cwd, env, volume);
  await get('/broken');
  await until(() => collector.requests.length > 0);
  expect(urlsIn((await first.stop('SIGKILL')).stdout.split('\n'))).toEqual(['/broken']);

  collector.respond = () => 200;
  const second = startContainer(cwd, env, volume);
  await get('/broken');
  expect(await second.stop()).toMatchObject({ code: 0, stderr: '' });
  expect(urlsIn(collector.accepted())).toEqual(['/broken', '/broken']);

  writeFileSync(join(cwd, 'topiclog.yaml'), FILES['topiclog.yaml'].replace(/ {2}keep:.*/s, ''));
  const printing = startContainer(cwd, env);
  await get('/');
  const { code, stdout, stderr } = await printing.stop();
  expect([code, stderr, urlsIn(stdout.split('\n'))]).toEqual([0, '', ['/']]);
});

recipe('PM2', async () => {
  // It answers more slowly than PM2 would wait by default.
  const collector = await startCollector(() => new Promise((resolve) => setTimeout(resolve, 1700, 200)));
  const { env, get } = await site(collector);
  const { pm2, home } = pm2In(serverFolder(), env);
  const logs = () =>
    readdirSync(join(home, 'logs'))
      .filter((name) => name.startsWith('shop-out'))
      .map((name) => recordsIn(linesOf(home, 'logs', name)));
  await pm2('start', 'ecosystem.config.cjs');
  for (let n = 0; n < 4; n++) await get('/broken');
  await pm2('reload', 'shop');
  for (let n = 0; n < 4; n++) await get('/broken');
  await pm2('stop', 'shop');
  expect(collector.accepted()).toHaveLength(8);
  expect(logs().flat()).toHaveLength(8);
  expect(logs().map((records) => records.length > 0)).toEqual([true, true]);
  expect(textOf(home, 'pm2.log')).not.toMatch(/"level"|SIGKILL/);
});

recipe('A rolling deploy', async () => {
  const shop = scratch({ 'topiclog.yaml': FILES['topiclog.yaml'] });
  const collector = await startCollector(() => 503);
  mkdirSync(join(shop, 'releases'));
  async function release(name: string) {
    renameSync(folderWith(['server.mjs']).cwd, join(shop, 'releases', name));
    const { env, get } = await site(collector);
    const script = FILES['start.sh'].replaceAll('/srv/shop', shop);
    const server = startProcess('sh', ['-c', script, 'start.sh', name], { cwd: shop, env });
    await get('/broken');
    return server;
  }
  const old = await release('1');
  await until(() => collector.requests.length > 0);
  const next = await release('2');
  expect((await old.stop()).code).toBe(0);
  rmSync(join(shop, 'releases/1'), { recursive: true });
  collector.respond = () => 200;
  await until(() => collector.accepted().length >= 2);
  expect(recordsIn(collector.accepted()).map(({ pid }) => pid)).toEqual([old.child.pid, next.child.pid]);
  expect((await next.stop()).stderr).not.toContain('another config');
});

recipe("NestJS's shutdown", async () => {
  const app = folderWith(['main.ts'], { 'topiclog.yaml': TO_FILE });
  const tsconfigRaw = { compilerOptions: { experimentalDecorators: true } };
  buildSync({ entryPoints: [join(app.cwd, 'main.ts')], outdir: app.cwd, format: 'cjs', tsconfigRaw });
  const { env, get } = await site({ url: '' });
  const server = startProcess(process.execPath, ['main.js'], { cwd: app.cwd, env });
  await get('/');
  expect(await server.stop()).toMatchObject({ code: 0, stderr: '' });
  expect(app.records().at(-1)).toMatchObject({ logKey: 'shop.info.common', msg: 'stopping at SIGTERM' });
});

recipe('A serverless handler', async () => {
  const collector = await startCollector();
  const { cwd } = folderWith([], {
    'handler.mjs': FILES['handler.mjs'].replace('/tmp/topiclog', join(scratch(), 'topiclog')),
    // As the platforms do, it freezes the process between calls.
    'runtime.mjs': `import { handler } from './handler.mjs';
      for (let order = 0; ; order++) {
        await handler({ order });
        process.kill(process.pid, 'SIGSTOP');
      }`,
  });
  const { child } = startProcess(process.execPath, ['runtime.mjs'], {
    cwd,
    env: { COLLECTOR_URL: collector.url },
  });
  const ordersAfter = async (status: number) => {
    collector.respond = () => status;
    child.kill('SIGCONT');
    await until(() => /^State:\tT/m.test(textOf(`/proc/${child.pid}/status`)));
    return recordsIn(collector.accepted()).map(({ order }) => order);
  };
  expect(await ordersAfter(200)).toEqual([0]);
  expect(await ordersAfter(200)).toEqual([0, 1]);
  expect(await ordersAfter(503)).toEqual([0, 1]);
  expect(await ordersAfter(200)).toEqual([0, 1, 2, 3]);
});

recipe('A unit test', async () => {
  const inJest = folderWith(['logger.js', 'logger.test.js', 'topiclog.yaml']).cwd;
  expect(await runJest(inJest)).toMatchObject({
    stderr: expect.stringContaining('1 passed'),
    mostThreads: 0,
  });

  const inVitest = folderWith(['setup.mjs', 'topiclog.yaml'], {
    'vitest.config.mjs': "export default { test: { setupFiles: ['setup.mjs'], globals: true } };",
    'logger.mjs': `import pino from 'pino';
      import { destination } from 'topiclog/pino';
      export const stream = destination({ system: 'shop' });
      export const log = pino(stream);`,
    'logger.test.mjs': `import { log, stream } from './logger.mjs';\n${FILES['logger.test.js'].replace(/.*?^(?=test)/ms, '')}`,
  }).cwd;
  const vitest = [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run'];
  const { code, stdout, stderr } = await startProcess(process.execPath, vitest, { cwd: inVitest }).exited;
  expect([code, stdout], stderr).toEqual([0, expect.stringContaining('1 passed')]);
  for (const cwd of [inJest, inVitest]) expect(existsSync(join(cwd, '.topiclog'))).toBe(false);
});

test('every recipe on the page is run', () => {
  expect(Array.from(page.matchAll(/^## (.*)/gm), ([, title]) => title)).toEqual(recipes);
});

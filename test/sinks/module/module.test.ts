import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appFolder, withDestination } from '../../support/apps.js';
import { ndjson, ROOT, runCli, scratch, textOf } from '../../support/index.js';

const SINK = '(options) => ({ deliver(batch) { console.log(options.prefix, batch.key(0)); } })';
const FILES = {
  'etc/own.mjs': `export default ${SINK};`,
  'etc/compiled.cjs': `exports.__esModule = true; exports.default = ${SINK};`,
  'etc/awaiting.mjs': `export default await Promise.resolve(${SINK});`,
  'etc/writing.mjs': `export default { deliver() { process.stdout.write('out'); process.stderr.write('err'); } };`,
  // No Node runs an enum by itself.
  'etc/typed.ts': `import { Word } from './word.js'; export default { deliver(): void { console.log(Word.Got); } };`,
  'etc/word.ts': `export enum Word { Got = 'got' }`,
  'etc/nothing.mjs': 'export default {};',
  'etc/node_modules/esm-only/package.json': '{ "type": "module", "exports": { "import": "./sink.js" } }',
  'etc/node_modules/esm-only/sink.js': `export default ${SINK};`,
};

function appWith(module: string) {
  const sink = `{ type: module, module: ${module}, options: { prefix: got } }`;
  return appFolder({
    ...FILES,
    'etc/c.yaml': `queues: { all: { bindings: ["#"], sinks: { own: ${sink} } } }`,
  });
}

const logThrough = (module: string) =>
  appWith(module).run(`${withDestination({ config: 'etc/c.yaml' })} log.warn('a');`);

test.each(['./own.mjs', 'own.mjs', './compiled.cjs', './awaiting.mjs', 'esm-only'])(
  "%s is found from the config's folder, by an app and by the command",
  async (module) => {
    expect(await logThrough(module)).toMatchObject({ stdout: 'got app.warn.common\n', stderr: '' });
    expect(await appWith(module).cli('send', '-c', 'etc/c.yaml', 'a.b', 'text')).toMatchObject({
      stdout: 'got a.b\n',
      stderr: '',
    });
  },
);

test("the library finds a package that exports only for import, and a worker's sink may write to stdout", async () => {
  const opened = await appWith('esm-only').run(
    `require('topiclog').open({ config: 'etc/c.yaml' }).then((pipeline) => pipeline.publish('a.b', 'text'));`,
    { ending: 'cjs' },
  );
  expect(opened).toMatchObject({ stdout: 'got a.b\n', stderr: '' });
  expect(await logThrough('./writing.mjs')).toMatchObject({ stdout: 'out', stderr: 'err' });
});

test.each(['module', 'commonjs'])(
  'a TypeScript sink in a package of type %s loads with tsx',
  async (type) => {
    const app = appWith('./typed.ts');
    symlinkSync(join(ROOT, 'node_modules/tsx'), join(app.cwd, 'node_modules/tsx'));
    writeFileSync(join(app.cwd, 'package.json'), JSON.stringify({ type }));
    const ends = [
      await app.run(`${withDestination({ config: 'etc/c.yaml' })} log.warn('a');`, {
        args: ['--import', 'tsx'],
      }),
      await app.cli('send', '-c', 'etc/c.yaml', 'a.b', 'text'),
    ];
    for (const end of ends) expect(end).toMatchObject({ code: 0, stdout: 'got\n' });
  },
);

test.each([
  ['no-such-package', "cannot load no-such-package: Cannot find package 'no-such-package'"],
  ['./missing.mjs', 'cannot load ./missing.mjs'],
  ['./typed.ts', 'for TypeScript, install tsx beside the config'],
  ['./nothing.mjs', 'neither a sink'],
])('%s is reported, and its records wait', async (module, cause) => {
  const { code, stderr } = await logThrough(module);
  expect(code).toBe(0);
  expect(stderr).toContain(cause);
  expect(stderr).toContain('all/own is still owed 1 record');
});

test("the manual's sink with a bulk stores the backlog as one file, and waits for no window at the end", async () => {
  const example = /### More than fits in memory.*?```js\n(.*?)```/s.exec(textOf(ROOT, 'docs/library.md'));
  const input = ndjson(Array.from({ length: 5000 }, (_, n) => ({ n, msg: 'x'.repeat(1000) })));
  const cwd = scratch({
    'bulk.mjs': example?.[1] ?? '',
    'in.log': input,
    'topiclog.yaml': JSON.stringify({
      sources: { in: { type: 'file', paths: ['in.log'] } },
      queues: { all: { bindings: ['#'], sinks: { own: { type: 'module', module: './bulk.mjs' } } } },
    }),
  });
  expect((await runCli(['run', '--once'], { cwd })).code).toBe(0);
  const stored = readdirSync(cwd).filter((name) => name.endsWith('.ndjson'));
  expect(stored.map((name) => textOf(cwd, name) === input)).toEqual([true]);
});

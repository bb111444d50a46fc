import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { appFolder, TO_FILE, withDestination } from '../support/apps.js';
import { startCollector } from '../support/collector.js';
import { linesOf, scratch, startProcess } from '../support/index.js';

// pino is CommonJS, and needs this in any ESM bundle.
const REQUIRE =
  "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";

test.each([
  ['esm', 'app.mjs', REQUIRE],
  ['cjs', 'app.cjs', ''],
] as const)('a bundle in %s runs in a folder that has nothing else', async (format, name, js) => {
  const collector = await startCollector(() => 200);
  const { cwd: source } = appFolder({
    'app.mjs': `${withDestination()}
      import { open } from 'topiclog';
      log.info('logged');
      open().then((pipeline) => pipeline.publish('a.b.c', 'published').then(() => pipeline.close()));`,
  });
  const cwd = scratch({
    'in.log': '',
    'own.mjs':
      'export default await { deliver: (batch) => void process.stdout.write(Buffer.from(batch.bytes)) };',
    'topiclog.yaml': `sources: { in: { type: file, paths: [in.log] } }${TO_FILE}  web: { bindings: ["#"], sinks: { web: { type: http, url: "${collector.url}" } } }
  own: { bindings: ["#"], sinks: { own: { type: module, module: own.mjs } } }`,
  });
  const entryPoints = [join(source, 'app.mjs')];
  const outfile = join(cwd, name);
  await build({
    entryPoints,
    outfile,
    bundle: true,
    platform: 'node',
    format,
    banner: { js },
    logLevel: 'error',
  });
  const { code, stdout, stderr } = await startProcess(process.execPath, [name], { cwd }).exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout.match(/logged|published/g)?.sort()).toEqual(['logged', 'published']);
  expect(
    linesOf(cwd, 'out.log')
      .map((line) => JSON.parse(line).msg)
      .sort(),
  ).toEqual(['logged', 'published']);
  expect(collector.accepted()).toHaveLength(2);
  expect(readdirSync(join(cwd, 'spool'), { recursive: true }).join()).not.toContain('.node');
});

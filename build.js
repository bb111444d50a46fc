// Builds dist: the command, its console, and the library and topiclog/pino as ESM and CommonJS, with their types.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

// Every command reads a config first, and loading these as hundreds of small modules would double its start-up.
// chokidar is ESM, which Node cannot require before 22.12.
const BUNDLED = ['chokidar', 'commander', 'fastest-levenshtein', 'picomatch', 'tinyglobby', 'yaml', 'zod'];
const LOCK_HOSTS = ['darwin-arm64', 'darwin-x64', 'linux-arm64', 'linux-x64', 'win32-arm64', 'win32-x64'];
const ENTRIES = { index: 'src/index.ts', pino: 'src/pino/index.ts' };

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const external = Object.keys(dependencies).filter((name) => !BUNDLED.includes(name));
const embeddedPackages = new Set(['node_modules/fs-native-extensions']);

const pack = (bytes) => gzipSync(bytes).toString('base64');

async function bundle(options) {
  const { metafile, outputFiles } = await build({
    outdir: 'dist',
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    // Without it, the hot loops load each constant from a variable.
    minifySyntax: true,
    // Its ESM build needs import.meta.url, which is gone once a user has bundled us to CommonJS.
    alias: { tinyglobby: createRequire(import.meta.url).resolve('tinyglobby') },
    metafile: true,
    logLevel: 'warning',
    ...options,
  });
  for (const input of Object.keys(metafile.inputs)) {
    const [folder] = /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input) ?? [];
    if (folder) embeddedPackages.add(folder);
  }
  return outputFiles;
}

// The CommonJS packages among those bundled call require() for Node's own modules.
const ESM = { format: 'esm', splitting: true, banner: { js: 'const require = process.getBuiltinModule;' } };

/** One CommonJS file starts sooner than any ESM. */
const buildCommand = () =>
  bundle({
    entryPoints: { cli: 'src/cli/main.ts' },
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    external,
    banner: { js: "'use strict'; const __origin = require('node:url').pathToFileURL(__filename).href;" },
    define: { PACKED_LOCK_ADDONS: '{}', 'import.meta.url': '__origin' },
    minifyWhitespace: true,
    lineLimit: 160,
  });

const buildConsole = () =>
  bundle({
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'style.css'].map((name) => `src/admin/page/${name}`),
    outdir: 'dist/console',
    platform: 'browser',
    target: ['chrome117', 'firefox121', 'safari16.5'],
    format: 'esm',
    minify: true,
    loader: { '.html': 'copy', '.svg': 'copy' },
  });

/** In a user's bundle, an import of createRequire or dirname would clash with the usual banners for ESM. */
const builtinsWithoutImports = {
  name: 'builtins-without-imports',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: 'builtin' }));
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

/** The worker and the lock addon travel inside the code, so that they survive any bundler. */
async function buildLibrary() {
  const addons = LOCK_HOSTS.map((host) => [
    host,
    pack(readFileSync(`node_modules/fs-native-extensions/prebuilds/${host}/fs-native-extensions.node`)),
  ]);
  const PACKED_LOCK_ADDONS = JSON.stringify(Object.fromEntries(addons));
  const [worker] = await bundle({
    entryPoints: ['src/pino/worker.ts'],
    format: 'cjs',
    write: false,
    minifyWhitespace: true,
    banner: { js: "'use strict'; const { origin: __origin } = require('node:worker_threads').workerData;" },
    define: { PACKED_LOCK_ADDONS, 'import.meta.url': '__origin' },
  });
  // It unpacks itself: that spares the app's thread, and Node would parse a plain script twice to tell its format.
  const code = `require('node:zlib').gunzipSync(Buffer.from('${pack(worker.contents)}', 'base64')).toString()`;
  const script = `require('node:vm').compileFunction(${code}, ['require', 'importInWorker'], { filename: 'topiclog' })(require, (url) => import(url));`;
  const define = { PACKED_LOCK_ADDONS, PACKED_WORKER: JSON.stringify(script) };
  await Promise.all([
    bundle({
      ...ESM,
      entryPoints: ENTRIES,
      chunkNames: 'library-[name]-[hash]',
      external,
      define,
      plugins: [builtinsWithoutImports],
    }),
    bundle({
      entryPoints: ENTRIES,
      format: 'cjs',
      outExtension: { '.js': '.cjs' },
      external,
      define: { ...define, 'import.meta.url': '__filename' },
    }),
  ]);
}

/** The declarations are CommonJS, which both kinds of consumer can read. Only those that an entry reaches stay. */
async function buildTypes() {
  await promisify(execFile)(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck']);
  const reached = new Set(
    Object.values(ENTRIES).map((entry) => join('dist/types', entry.replace(/ts$/, 'd.ts'))),
  );
  for (const file of reached) {
    for (const [, path] of readFileSync(file, 'utf8').matchAll(/(?:from |import\()['"](\.[^'"]+)\.js['"]/g))
      reached.add(join(dirname(file), `${path}.d.ts`));
  }
  for (const name of readdirSync('dist/types', { recursive: true })) {
    const path = join('dist/types', name);
    if (![...reached].some((file) => file.startsWith(path))) rmSync(path, { recursive: true, force: true });
  }
  writeFileSync('dist/types/package.json', '{ "type": "commonjs" }\n');
  for (const [name, entry] of Object.entries(ENTRIES)) {
    const from = `'./types/${entry.replace(/ts$/, 'js')}'`;
    const main = name === 'pino' ? `export { transport as default } from ${from};\n` : '';
    for (const ending of ['d.ts', 'd.cts'])
      writeFileSync(
        `dist/${name}.${ending}`,
        `/// <reference types="node" />\nexport * from ${from};\n${main}`,
      );
  }
}

function writeNotices() {
  const notices = [...embeddedPackages].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8'));
    return [`## ${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  writeFileSync(
    'dist/NOTICES.md',
    ['# Packages whose code is in this folder', ...notices.sort()].join('\n\n'),
  );
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([buildCommand(), buildConsole(), buildLibrary(), buildTypes()]);
writeNotices();

// Builds dist: the command, its console, and each of the package's entries as ESM and CommonJS, with their types.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { build, transform } from 'esbuild';

// Every command reads a config first, and loading these as hundreds of small modules would double its start-up.
// chokidar is ESM, which Node cannot require before 22.12.
const BUNDLED = ['chokidar', 'commander', 'fastest-levenshtein', 'picomatch', 'tinyglobby', 'yaml', 'zod'];
const LOCK_HOSTS = ['darwin-arm64', 'darwin-x64', 'linux-arm64', 'linux-x64', 'win32-arm64', 'win32-x64'];
const ENTRIES = {
  index: 'src/index.ts',
  pino: 'src/pino/index.ts',
  winston: 'src/winston/index.ts',
  testing: 'src/testing/index.ts',
};

const { dependencies, version } = JSON.parse(readFileSync('package.json', 'utf8'));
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
    // V8 looks up a literal's \p{…} as it parses the file, which takes milliseconds, even if it never runs.
    supported: { 'regexp-unicode-property-escapes': false },
    alias: {
      // Its ESM build needs import.meta.url, which is gone once a user has bundled us to CommonJS.
      tinyglobby: createRequire(import.meta.url).resolve('tinyglobby'),
      // Its build for Node is the same code as 70 CommonJS modules, each of which V8 would parse twice.
      yaml: './node_modules/yaml/browser/index.js',
    },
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

/** Leaves out the code that the matching files load with `import()`, for an entry that never runs it. */
const withoutLazyImportsOf = (importers) => ({
  name: 'without-lazy-imports',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\./ }, ({ kind, importer }) =>
      kind === 'dynamic-import' && importers.test(importer.replaceAll('\\', '/'))
        ? { path: 'absent', namespace: 'absent' }
        : undefined,
    );
    onLoad({ filter: /./, namespace: 'absent' }, () => ({
      contents: "throw new Error('this part of topiclog is not in this build');",
    }));
  },
});

/** One character beyond Latin-1, which esbuild leaves in regular expressions, doubles a source's size in memory. */
const asAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

const compact = async (code, options) =>
  asAscii(
    (await transform(code, { minifyWhitespace: true, lineLimit: 160, legalComments: 'none', ...options }))
      .code,
  );

/** Turns the imports of esbuild's ESM, each of which starts a line, into calls of `require` at the top. */
function withoutImports(code) {
  const calls = [];
  const rest = code.replace(
    /^import (?:(?:\* as )?([\w$]+),? )?(\{[^}]*\} )?(?:from )?("[^"]+");$/gm,
    (_, whole, names, path) => {
      if (whole) calls.push(`const ${whole} = require(${path});`);
      if (names) calls.push(`const ${names.replaceAll(' as ', ': ')} = require(${path});`);
      if (!whole && !names) calls.push(`require(${path});`);
      return '';
    },
  );
  return calls.join('\n') + rest;
}

/** esbuild splits only ESM, which Node loads slowly and only from files. So a chunk becomes a function's body. */
const asFunctionBody = (chunk) =>
  `'use strict';${withoutImports(chunk)}`
    .replace(
      /^export (\{[^}]*\});$/m,
      (_, names) => `return ${names.replace(/(\S+) as ([\w$]+)/g, '$2: $1')};`,
    )
    .replace(/\bimport\(("\.\/[\w-]+\.js")\)/g, 'Promise.resolve($1).then(require)');

/** Its text goes into the build. It runs the entry's chunk, and reads and parses each other one at its first use. */
function runChunks(read, origin, entry) {
  const loaded = new Map();
  const outer = { importModule: (url) => import(url), __origin: origin };
  const load = (name) => {
    if (!name.startsWith('./')) return require(name);
    if (!loaded.has(name)) {
      const parameters = ['require', ...Object.keys(outer)];
      const run = require('node:vm').compileFunction(read(name), parameters, {
        filename: `topiclog${name.slice(1)}`,
      });
      loaded.set(name, run(load, ...Object.values(outer)) ?? {});
    }
    return loaded.get(name);
  };
  load(entry);
}

/** The chunks' names and bodies. */
async function bundleChunks(entryPoints, options) {
  const files = await bundle({
    entryPoints,
    format: 'esm',
    splitting: true,
    write: false,
    ...options,
    define: { ...options.define, 'import.meta.url': '__origin' },
  });
  return Promise.all(
    files.map(async ({ path, text }) => [`./${basename(path)}`, await compact(asFunctionBody(text))]),
  );
}

/** The command, and the process in which its console searches. They share their chunks. */
async function buildCommand() {
  const entries = { cli: 'src/cli/main.ts', searcher: 'src/admin/search/searcher.ts' };
  const chunks = await bundleChunks(entries, { external, define: { PACKED_LOCK_ADDONS: '{}' } });
  for (const [name, body] of chunks) writeFileSync(join('dist/cli', name), body);
  const read =
    "(name) => require('node:fs').readFileSync(require('node:path').join(__dirname, 'cli', name), 'utf8')";
  const origin = "require('node:url').pathToFileURL(__filename).href";
  for (const name of Object.keys(entries))
    writeFileSync(`dist/${name}.cjs`, `(${runChunks})(${read}, ${origin}, './${name}.js');\n`);
}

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

/** The lock addon travels inside the code, as pino's worker does, so that they survive any bundler. */
const PACKED_LOCK_ADDONS = JSON.stringify(
  Object.fromEntries(
    LOCK_HOSTS.map((host) => [
      host,
      pack(readFileSync(`node_modules/fs-native-extensions/prebuilds/${host}/fs-native-extensions.node`)),
    ]),
  ),
);

// The CommonJS packages among those bundled call require() for Node's own modules.
const REQUIRE = 'const require = process.getBuiltinModule;';

const buildCommonJs = (options) =>
  bundle({
    ...options,
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    define: { ...options.define, 'import.meta.url': '__filename' },
  });

function buildLibrary() {
  const options = {
    entryPoints: { index: ENTRIES.index },
    external,
    define: { PACKED_LOCK_ADDONS },
    inject: ['src/library/real-timers.ts'],
    minifyWhitespace: true,
    lineLimit: 160,
  };
  return Promise.all([
    buildCommonJs(options),
    bundle({
      ...options,
      format: 'esm',
      splitting: true,
      chunkNames: 'library-[name]-[hash]',
      banner: { js: REQUIRE },
      plugins: [builtinsWithoutImports],
    }),
  ]);
}

/** Its text goes into the build. It runs in pino's worker, and takes a chunk out of the pack. */
function readPacked([start, end]) {
  const { pack } = require('node:worker_threads').workerData;
  const bytes = typeof pack === 'number' ? Buffer.allocUnsafe(end - start) : pack.subarray(start, end);
  if (typeof pack === 'number') require('node:fs').readSync(pack, bytes, 0, bytes.length, start);
  return require('node:zlib').gunzipSync(bytes).toString();
}

/** Writes the pack of the worker's gzipped chunks, and gives what src/host/app/delivery-thread.ts needs to run it. */
async function buildWorker() {
  const chunks = await bundleChunks(
    { main: 'src/host/app/worker.ts' },
    {
      plugins: [withoutLazyImportsOf(/\/src\/sources\//)],
      banner: { js: "const __packed = { get lockAddons() { return require('./lock-addons.js'); } };" },
      define: { PACKED_LOCK_ADDONS: '__packed.lockAddons' },
    },
  );
  const ranges = {};
  let bytes = Buffer.alloc(0);
  for (const [name, body] of [...chunks, ['./lock-addons.js', `return ${PACKED_LOCK_ADDONS};`]]) {
    const start = bytes.length;
    bytes = Buffer.concat([bytes, gzipSync(body)]);
    ranges[name] = [start, bytes.length];
  }
  const packFile = `pino-worker-${createHash('sha256').update(bytes).digest('hex').slice(0, 12)}.pack`;
  writeFileSync(join('dist', packFile), bytes);
  writeFileSync('dist/pino-worker.cjs', `module.exports = '${bytes.toString('base64')}';\n`);
  const script = `const ranges = ${JSON.stringify(ranges)};
    (${runChunks})((name) => (${readPacked})(ranges[name]), require('node:worker_threads').workerData.origin, './main.js');`;
  return { script, packFile };
}

/** An app parses and keeps all of such an entry, so each is one small file. Only a bundle loads what `__packed` leads to. */
async function buildAppEntries() {
  writeFileSync('dist/pino-lock-addons.cjs', `module.exports = ${PACKED_LOCK_ADDONS};\n`);
  writeFileSync(
    'dist/pino-packed.cjs',
    `module.exports = {
  get worker() { return require('./pino-worker.cjs'); },
  get lockAddons() { return require('./pino-lock-addons.cjs'); },
};\n`,
  );
  const options = {
    entryPoints: { pino: ENTRIES.pino, testing: ENTRIES.testing },
    write: false,
    define: {
      PACKED_LOCK_ADDONS: '__packed.lockAddons',
      PACKED_WORKER: '__packed.worker',
      WORKER: JSON.stringify(await buildWorker()),
      VERSION: JSON.stringify(version),
    },
    // Sinks run only in its worker, and sources nowhere.
    plugins: [withoutLazyImportsOf(/\/(type|config\/file)\.ts$/)],
  };
  const [esm, cjs] = await Promise.all([
    bundle({ ...options, format: 'esm' }),
    buildCommonJs({
      ...options,
      banner: { js: "'use strict'; const __packed = require('./pino-packed.cjs');" },
    }),
  ]);
  const small = { minifyIdentifiers: true, lineLimit: 0 };
  const head = `import __packed from './pino-packed.cjs'; ${REQUIRE}`;
  for (const { path, text } of esm)
    writeFileSync(path, await compact(head + withoutImports(text), { ...small, format: 'esm' }));
  for (const { path, text } of cjs) {
    const body = `./${basename(path, '.cjs')}-body.cjs`;
    writeFileSync(join('dist', body), await compact(text, { ...small, format: 'cjs', platform: 'node' }));
    await buildLoader(path, body);
  }
}

/** What `require` finds: it loads the entry's body, or under Jest, borrows it from outside the sandbox. */
function buildLoader(outfile, body) {
  // Tools read a module's exports from its text, so each is spelled out.
  const names = Object.keys(createRequire(outfile)(body));
  const contents = `const { loadOutsideSandbox } = require('./src/host/app/sandbox.ts');
    const entry = loadOutsideSandbox('${body}') ?? require('${body}');
    Object.defineProperty(exports, '__esModule', { value: true });
    ${names.map((name) => `exports.${name} = entry.${name};`).join('\n')}`;
  return buildCommonJs({
    stdin: { contents, resolveDir: '.' },
    external: [body],
    outdir: undefined,
    outfile,
  });
}

/** It loads topiclog/pino from beside itself, rather than hold a copy. */
function buildWinston() {
  const options = (path) => ({
    entryPoints: { winston: ENTRIES.winston },
    external: ['winston'],
    plugins: [
      {
        name: 'pino-entry',
        setup: ({ onResolve }) =>
          onResolve({ filter: /\/pino\/index\.js$/ }, () => ({ path, external: true })),
      },
    ],
  });
  return Promise.all([
    bundle({ ...options('./pino.js'), format: 'esm' }),
    buildCommonJs(options('./pino.cjs')),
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
mkdirSync('dist/cli', { recursive: true });
await Promise.all([
  buildCommand(),
  buildConsole(),
  buildLibrary(),
  buildAppEntries(),
  buildWinston(),
  buildTypes(),
]);
writeNotices();

// Imports point one way, as docs/architecture.md draws them.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/index.js';

/** A folder may import from itself and from the rows below its own. */
const LAYERS = [
  ['src/cli', 'src/index.ts'],
  ['src/winston', 'src/testing'],
  ['src/pino', 'src/library'],
  ['src/admin'],
  ['src/host'],
  ['src/pipeline'],
  ['src/search'],
  ['src/config'],
  ['sinks', 'src/sources', 'src/windows'],
  ['src/delivery'],
  ['src/sink.ts', 'src/spool', 'src/exchange'],
  ['src/ingest'],
  ['src/conditions'],
  ['src/record', 'src/protobuf'],
  ['src/json'],
  ['src/support'],
];
const OPEN_TO_SINKS = [
  'sinks/common/',
  'src/sink.ts',
  'src/delivery/options.ts',
  'src/record/',
  'src/json/',
  'src/protobuf/',
  'src/support/',
];

const partOf = (file: string) => LAYERS.flat().find((part) => file === part || file.startsWith(`${part}/`));
const rowOf = (file: string) => LAYERS.findIndex((row) => row.includes(partOf(file) ?? ''));

const files = ['src', 'sinks'].flatMap((top) =>
  readdirSync(join(ROOT, top), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(top, name)),
);
const TSX_OR_TS = ['.tsx', '.ts'];

/** Static, type-only, dynamic and bare imports, and re-exports. */
const targetsIn = (code: string) =>
  Array.from(code.matchAll(/\b(?:from|import)\s*\(?\s*['"](\.[^'"]*)\.js['"]/g), ([, target]) => target);

const imports = files.flatMap((from) =>
  targetsIn(readFileSync(join(ROOT, from), 'utf8')).map((target) => {
    const stem = join(dirname(from), target);
    return {
      from,
      to: TSX_OR_TS.map((ending) => stem + ending).find((file) => files.includes(file)) ?? stem,
    };
  }),
);

test('every kind of import is seen, and leads to a file of the product', () => {
  const code = `import type { A } from './a.js'; import './b.js'; export * from "./c.js"; import(\n'../d.js')`;
  expect(targetsIn(code)).toEqual(['./a', './b', './c', '../d']);
  expect(imports.filter(({ to }) => !files.includes(to))).toEqual([]);
});

test('every file belongs to a layer', () => {
  expect(files.filter((file) => !partOf(file))).toEqual([]);
  expect(imports.length).toBeGreaterThan(files.length);
});

test('no import points up or sideways', () => {
  expect(imports.filter(({ from, to }) => partOf(from) !== partOf(to) && rowOf(to) <= rowOf(from))).toEqual(
    [],
  );
});

test('a sink imports only its own files and the public contract', () => {
  const allowed = ({ from, to }: { from: string; to: string }) =>
    [`${from.split('/').slice(0, 2).join('/')}/`, ...OPEN_TO_SINKS].some((start) => to.startsWith(start));
  expect(imports.filter((each) => each.from.startsWith('sinks/') && !allowed(each))).toEqual([]);
});

test("no source imports another type's files, and the code that sources share imports no type's", () => {
  const typeOf = (file: string) => {
    const folder = file.split('/').slice(0, 3).join('/');
    return folder.startsWith('src/sources/') && files.includes(`${folder}/type.ts`) ? folder : undefined;
  };
  const fromSources = imports.filter(({ from, to }) => from.startsWith('src/sources/') && typeOf(to));
  expect(fromSources.length).toBeGreaterThan(0);
  expect(fromSources.filter(({ from, to }) => typeOf(from) !== typeOf(to))).toEqual([]);
});

test('no imports form a circle', () => {
  const circles: string[] = [];
  const done = new Set<string>();
  function visit(file: string, trail: string[]) {
    if (trail.includes(file)) circles.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
    else if (!done.has(file)) {
      for (const { to } of imports.filter(({ from }) => from === file)) visit(to, [...trail, file]);
      done.add(file);
    }
  }
  for (const file of files) visit(file, []);
  expect(circles).toEqual([]);
});

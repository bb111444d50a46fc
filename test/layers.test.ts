// Imports point one way, as docs/architecture.md draws them.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/index.js';

/** A folder may import from itself and from the rows below its own. */
const LAYERS = [
  ['src/cli', 'src/index.ts'],
  ['src/pino', 'src/library'],
  ['src/admin'],
  ['src/host'],
  ['src/pipeline'],
  ['src/config'],
  ['sinks', 'src/sources'],
  ['src/delivery'],
  ['src/sink.ts', 'src/spool', 'src/exchange'],
  ['src/ingest'],
  ['src/record'],
  ['src/json'],
  ['src/support'],
];
const OPEN_TO_SINKS = [
  'sinks/common/',
  'src/sink.ts',
  'src/delivery/options.ts',
  'src/record/',
  'src/json/',
  'src/support/',
];

const partOf = (file: string) => LAYERS.flat().find((part) => file === part || file.startsWith(`${part}/`));
const rowOf = (file: string) => LAYERS.findIndex((row) => row.includes(partOf(file) ?? ''));

const files = ['src', 'sinks'].flatMap((top) =>
  readdirSync(join(ROOT, top), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(top, name)),
);
const imports = files.flatMap((from) =>
  Array.from(
    readFileSync(join(ROOT, from), 'utf8').matchAll(/(?:from |import\()'(\.[^']*)\.js'/g),
    ([, target]) => ({
      from,
      to: relative(ROOT, join(ROOT, dirname(from), `${target}.ts`)),
    }),
  ),
);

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

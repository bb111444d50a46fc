// The manual is held against the product: its options and examples against the schema, and its links against the files.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { parseConfig } from '../src/config/load.js';
import { configSchema } from '../src/config/schema.js';
import { ROOT } from './support/index.js';

const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const textOf = (page: string) => readFileSync(join(ROOT, page), 'utf8');

/** Every option's path, without the names that users choose. */
function optionsIn(schema: z.core.JSONSchema.JSONSchema, path: string[] = []): string[][] {
  const inner = [schema.additionalProperties, schema.items, ...(schema.anyOf ?? []), ...(schema.oneOf ?? [])];
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([name, child]) => [
      [...path, name],
      ...optionsIn(child as typeof schema, [...path, name]),
    ]),
    ...inner.flatMap((child) => (typeof child === 'object' ? optionsIn(child as typeof schema, path) : [])),
  ];
}

const options = optionsIn(z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' }));

/** The names in the first column of each table that is headed "Option". */
const listedIn = (some: string[]) =>
  some
    .flatMap((page) => [...textOf(page).matchAll(/^\| Option \|.*\n((?:\|.*\n)+)/gm)])
    .flatMap(([, rows]) =>
      rows.split('\n').flatMap((row) => [...(row.split('|')[1] ?? '').matchAll(/`([^`]+)`/g)]),
    )
    .map(([, name]) => name.replace(/\.<[^>]+>|\[\]/g, ''));

const endsWith = (path: string[], name: string) => `.${path.join('.')}`.endsWith(`.${name}`);

test('every option of the schema is in a table of the manual', () => {
  const listed = listedIn(pages);
  const missing = options.filter(
    (path) =>
      !listed.some((name) => endsWith(path, name)) &&
      !options.some((other) => other.join('.').startsWith(`${path.join('.')}.`)),
  );
  expect([...new Set(missing.map((path) => path.join('.')))]).toEqual([]);
  expect(options.length).toBeGreaterThan(100);
});

test('every option in those tables is in the schema', () => {
  // Three pages list the options of functions and commands too, and the loader skips `$schema` and `x-…`.
  const listed = listedIn(pages.filter((page) => !/pino|library|commands/.test(page))).filter(
    (name) => !/^(\$|x-)/.test(name),
  );
  expect(listed.filter((name) => !options.some((path) => endsWith(path, name)))).toEqual([]);
});

/** Puts a part of a config where it belongs in a whole one. */
function completed(example: string) {
  if (/^queues:/m.test(example)) return example;
  const sinks = 'sinks: { out: { type: console } }\n';
  const inQueue = (text: string) => `queues:\n  q:\n${text.replace(/^/gm, '    ')}`;
  if (/^sinks:/m.test(example)) return inQueue(example);
  return /^where:/m.test(example) ? inQueue(example + sinks) : example + inQueue(sinks);
}

test('every config in the manual loads', () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const examples = pages
    .flatMap((page) => Array.from(textOf(page).matchAll(/```yaml\n([^`]*)```/g), ([, text]) => [page, text]))
    // That one is Prometheus's.
    .filter(([, text]) => !text.includes('scrape_configs'));
  for (const [page, text] of examples) {
    for (const [, name] of text.matchAll(/\$\{(\w+)\}/g)) vi.stubEnv(name, 'sample');
    expect(() => parseConfig(completed(text), page), text).not.toThrow();
  }
  expect(examples.length).toBeGreaterThan(30);
});

test('every link leads to a file, and to a heading if it names one', () => {
  const anchorsOf = (page: string) =>
    Array.from(textOf(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    Array.from(textOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g))
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

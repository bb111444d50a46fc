// The manual is held against the product: its options and examples against the schema, and its links against the files.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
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

const anchorOf = (title: string) =>
  title
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

/** Every option's path, such as `queues.sinks(disk).rotate.size`, without the names that users choose. */
function optionsIn(schema: z.core.JSONSchema.JSONSchema, parent = ''): string[] {
  const type = (schema.properties?.type as typeof schema | undefined)?.const;
  const path = type === undefined ? parent : `${parent}(${type})`;
  const inner = [schema.additionalProperties, schema.items, ...(schema.anyOf ?? []), ...(schema.oneOf ?? [])];
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([name, child]) => [
      pathOf(path, name),
      ...optionsIn(child as typeof schema, pathOf(path, name)),
    ]),
    ...inner.flatMap((child) => (typeof child === 'object' ? optionsIn(child as typeof schema, path) : [])),
  ];
}

const pathOf = (parent: string, name: string) => (parent ? `${parent}.${name}` : name);
const options = [
  ...new Set(optionsIn(z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' }))),
];

const TOP = [''];
const sources = (...types: string[]) => types.map((type) => `sources(${type})`);
const sinks = (...types: string[]) => types.map((type) => `queues.sinks(${type})`);
const everyTypeOf = (parent: string) =>
  options
    .filter((path) => path.startsWith(`${parent}(`) && path.endsWith(').type'))
    .map((path) => path.replace(/\.type$/, ''));

/** For each section with a table headed "Option": the places in a config that take all of its options. */
const PLACES: Record<string, string[]> = {
  'configuration.md#sections': TOP,
  'configuration.md#the-spool': TOP,
  'configuration.md#tests': ['tests'],
  'configuration.md#options-of-every-source': everyTypeOf('sources'),
  'configuration.md#options-of-every-sink': everyTypeOf('queues.sinks'),
  'routing.md#options': TOP,
  'routing.md#options-of-a-source': everyTypeOf('sources'),
  'formats.md#options': everyTypeOf('sources'),
  'times.md#options': everyTypeOf('sources'),
  'steps.md#options': [...TOP, 'queues', ...everyTypeOf('sources')],
  'queues.md#options': ['queues'],
  'alerts.md#options': ['queues'],
  'monitoring.md#options': TOP,
  'file-source.md#options': sources('file'),
  'network-sources.md#every-listener': sources('http', 'tcp', 'syslog', 'forward'),
  'network-sources.md#http': sources('http'),
  'network-sources.md#syslog': sources('syslog'),
  'protocols.md#forward': sources('forward'),
  'journald.md#options': sources('journald'),
  'amqp.md#connecting': [...sources('amqp'), ...sinks('amqp')],
  'amqp.md#the-source': sources('amqp'),
  'amqp.md#the-sink': sinks('amqp'),
  'disk-sink.md#options': sinks('disk'),
  'console-sink.md#options': sinks('console'),
  'http-sink.md#options': sinks('http'),
  's3-sink.md#options': sinks('s3'),
  'library.md#your-own-sink': sinks('module'),
  // These are the options of functions, not of a config.
  'library.md#open': [],
  'library.md#consume': [],
  'pino.md#options': [],
};

/** The whole paths of the names in the first column of the page's option tables. */
function documentedIn(page: string, text: string): string[] {
  return text.split(/^##+ /m).flatMap((section) => {
    const rows = section.match(/(?<=^\| Option \|.*\n(?:\|.*\n)*)\|[^|]*/gm);
    if (!rows) return [];
    const link = `${basename(page)}#${anchorOf(section.split('\n')[0])}`;
    if (!PLACES[link]) throw new Error(`add ${link} to PLACES`);
    const names = Array.from(rows.join().matchAll(/`([^`]+)`/g), ([, name]) => name.replace(/\.<\w+>/g, ''));
    return PLACES[link].flatMap((place) => names.map((name) => pathOf(place, name)));
  });
}

function compareOptions(read = textOf) {
  const documented = pages.flatMap((page) => documentedIn(page, read(page)));
  const isGroup = (path: string) => options.some((other) => other.startsWith(`${path}.`));
  return {
    undocumented: options.filter((path) => !documented.includes(path) && !isGroup(path)),
    unknown: documented.filter((path) => !options.includes(path)),
  };
}

/** Reads the manual with one change to one page. */
const edited = (name: string, from: string, to: string) => (page: string) =>
  page === `docs/${name}` ? textOf(page).replace(from, to) : textOf(page);

test('the tables of the manual hold exactly the options of the schema', () => {
  expect(compareOptions()).toEqual({ undocumented: [], unknown: [] });
  expect(options.length).toBeGreaterThan(200);
});

test.each([
  ['disk-sink.md', 'rotate.size', 'size', 'queues.sinks(disk)'],
  ['disk-sink.md', 'rotate.gzip', 'gzip', 'queues.sinks(disk)'],
  ['http-sink.md', 'timeout', 'maxFiles', 'queues.sinks(http)'],
  ['network-sources.md', 'protocol', 'token', 'sources(syslog)'],
])('in %s, it is noticed when %s is listed as %s, a name from elsewhere', (page, right, wrong, place) => {
  expect(compareOptions(edited(page, `| \`${right}\` |`, `| \`${wrong}\` |`))).toEqual({
    undocumented: [`${place}.${right}`],
    unknown: [`${place}.${wrong}`],
  });
});

/** Puts a part of a config where it belongs in a whole one. */
function completed(example: string) {
  if (/^queues:/m.test(example)) return example;
  const sink = 'sinks: { out: { type: console } }\n';
  const inQueue = (text: string) => `queues:\n  q:\n${text.replace(/^/gm, '    ')}`;
  if (/^sinks:/m.test(example)) return inQueue(example);
  return /^where:/m.test(example) ? inQueue(example + sink) : example + inQueue(sink);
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

function brokenLinks(read = textOf) {
  const anchorsOf = (page: string) =>
    Array.from(
      read(page)
        .replace(/```.*?```/gs, '')
        .matchAll(/^#+ (.*)/gm),
      ([, title]) => anchorOf(title),
    );
  return [...pages, 'CHANGELOG.md'].flatMap((page) =>
    Array.from(read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g))
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
}

test('every link leads to a file, and to a heading if it names one', () => {
  expect(brokenLinks()).toEqual([]);
});

test('a renamed heading and a missing file are noticed', () => {
  expect(brokenLinks(edited('queues.md', '## Sampling', '## Samples'))).toContain(
    'docs/queues.md: ](#sampling)',
  );
  expect(brokenLinks(edited('queues.md', '(routing.md', '(gone.md'))).toEqual([
    'docs/queues.md: ](gone.md#bindings)',
  ]);
});

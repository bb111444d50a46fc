// A setting that could never take effect is refused, or is reported wherever the config is used.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import type { ConfigInput } from '../../src/config/schema.js';
import { findWarnings } from '../../src/config/warnings.js';
import { readAppOptions } from '../../src/host/app/options.js';
import { Reporter } from '../../src/support/reporter.js';

const configWith = ({ top = {}, source = {}, queue = {}, sink = { type: 'console' } as object }) =>
  ({
    spool: { dir: 'spool' },
    sources: { in: { type: 'stdin', ...source } },
    queues: { q: { bindings: ['#'], sinks: { out: sink }, ...queue } },
    ...top,
  }) as ConfigInput;
type Parts = Parameters<typeof configWith>[0];

/** What an app is told at its start. `check` must warn of as much. */
function toldOf(parts: Parts) {
  const said: string[] = [];
  const { config } = readAppOptions(
    { config: configWith(parts) },
    [],
    new Reporter((line) => said.push(line)),
  );
  expect(findWarnings(config)).toHaveLength(said.length);
  return said;
}

const redacting = (path: string): Parts[] => [{ top: { redact: path } }, { queue: { redact: [path] } }];
const starting = (start: string): Parts => ({ source: { multiline: { start } } });
const http = (options: object): Parts => ({ sink: { type: 'http', url: 'http://127.0.0.1/', ...options } });

test.each(['a, b', '{a,b}', '$.a', '$..a', "$['a']", '.a.b', 'a[]', '[a][b]', 'pass*'])(
  'redact: %s is an error',
  (path) => {
    for (const parts of redacting(path)) expect(() => loadConfig(configWith(parts))).toThrow(/redact\[0\]: /);
  },
);

test.each(['/a/b', "$a['b']", '%a', '^pass', 'token$', 'a|b', '(?i)pass', '/pass/i', 'a\\d'])(
  'redact: %s is reported',
  (path) => {
    for (const parts of redacting(path))
      expect(toldOf(parts)).toEqual([expect.stringMatching(/redact\[0\]: .*literal name/)]);
  },
);

test.each([
  '$ref',
  '@timestamp',
  'first name',
  'a.$b',
  'app.io/name',
  '["$"].a',
  '["a,b"]',
  '["%cpu"]',
  'a[*].b',
])('redact: %s names a field', (path) => {
  for (const parts of redacting(path)) expect(toldOf(parts)).toEqual([]);
});

test.each(['(?i)^error', '^(?P<x>\\d)', '/^\\d/'])('multiline.start: %s is an error', (start) => {
  expect(() => loadConfig(configWith(starting(start)))).toThrow(/multiline.start: .*(JavaScript's|slashes)/);
});

test.each([
  '^\\\\d',
  '^[[:digit:]]',
  '\\A\\d',
  'x\\z',
  '^\\h',
  '^\\p{L}',
  '^%{TIMESTAMP_ISO8601}',
  '/\\d{4}/',
])('multiline.start: %s is reported', (start) => {
  expect(toldOf(starting(start))).toEqual([expect.stringContaining('sources.in.multiline.start: ')]);
});

test.each(['^\\S', '^\\d{4}-\\d\\d', '^\\[', '/var/log/', '^(?<x>\\w+):', '^C:\\\\App'])(
  'multiline.start: %s is fine',
  (start) => {
    expect(toldOf(starting(start))).toEqual([]);
  },
);

test.each<[Parts, RegExp]>([
  [
    { source: { addFields: { a: { b: ['{host.name}'] } } } },
    /addFields.a.b\[0\]: \{host.name\} stays as it is/,
  ],
  [{ source: { steps: [{ mask: { pattern: 'sk_\\\\w+' } }] } }, /mask\[0\]\.pattern: a doubled backslash/],
  [{ source: { defaults: { system: '%{hostname}' } } }, /%\{hostname\} stays as it is/],
  [{ source: { defaults: { system: '{fileStem}' } } }, /reads no files/],
  [{ top: { key: { system: { default: '{host}' } } } }, /\{host\} stays as it is/],
  [{ top: { key: { system: { fields: '$.app' } } } }, /literal name/],
  [{ source: { type: 'file', paths: 'in/{date}.log' } }, /paths\[0\]: .*used as typed/],
  [{ sink: { type: 'disk', path: 'out/%Y-%m-%d.log' } }, /path: .*used as typed/],
  [{ sink: { type: 'amqp', url: 'amqp://127.0.0.1', exchange: '{system}' } }, /exchange: .*used as typed/],
  [http({ url: 'http://127.0.0.1/{system}' }), /url: .*used as typed/],
  [http({ headers: { 'X-Host': '{hostname}' } }), /X-Host: .*used as typed/],
  [http({ format: 'loki', labels: { pod: '{{ pod }}' } }), /labels.pod: .*used as typed/],
])('%j is reported', (parts, message) => {
  expect(toldOf(parts)).toEqual([expect.stringMatching(message)]);
});

test.each<Parts>([
  { source: { type: 'file', paths: 'in/{a,b}.log', defaults: { system: '{fileStem}' } } },
  { source: { time: { format: '%d.%m.%Y %T' } } },
  { sink: { type: 'disk', path: 'out/{system}-{hostname}-{date}.log' } },
  http({ format: 'splunk', index: 'app-{team}', labels: { pod: '{k8s.pod}' } }),
  { queue: { where: { template: 'User {id} left' } } },
  http({ format: 'elasticsearch', index: 'logs-{date}', headers: { Meta: '{"a":{"b":1}}' } }),
])('%j is fine', (parts) => {
  expect(toldOf(parts)).toEqual([]);
});

test('"~/" is the home folder only in options that name files', () => {
  const source = { type: 'file', paths: '~/a.log', addFields: { path: '~/x' } };
  const { sources, queues } = loadConfig(configWith({ source, queue: { where: { dir: '~/y' } } }));
  expect(sources.in).toMatchObject({ paths: [join(homedir(), 'a.log')], addFields: { path: '~/x' } });
  expect(queues.q.where).toEqual({ dir: '~/y' });
});

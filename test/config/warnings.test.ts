import { expect, test } from 'vitest';
import { parseLocated } from '../../src/config/load.js';
import { findWarnings } from '../../src/config/warnings.js';

const SINKS = 'sinks: { out: { type: console } }';

function warnings(text: string) {
  const { config, locate } = parseLocated(text, 'c.yaml');
  return findWarnings(config).map(locate);
}

const withQueue = (options: string) => `queues:\n  q: { ${options} }\n  rest: { ${SINKS} }\nunrouted: rest\n`;
const binding = (pattern: string) => withQueue(`bindings: ["${pattern}"], ${SINKS}`);
const catchAll = (options: string) => withQueue(`bindings: "#", ${options}`);

test.each([
  [binding('*.error'), /^c.yaml:2:19: "\*.error" is too short .* did you mean "\*.error.#"\?/],
  [binding('error'), /too short .* did you mean "\*.error.#"\?/],
  [`key: { region: {} }\n${binding('*.error.*')}`, /too short for the built keys, system.level.type.region/],
  [binding('a.info.c.d.#'), /too long/],
  [binding('*.ERROR.*'), /did you mean "\*.error.\*"\?/],
  [binding('*.warning.*'), /did you mean "\*.warn.\*"\?/],
  [binding('*.eroor.#'), /did you mean "\*.error.#"\?/],
  [binding('*.50.*'), /did you mean "\*.error.\*"\?/],
  [binding('error.#'), /has a level where keys have the system/],
  [binding('core*.#'), /inside a word/],
  [binding('core.#, biz.#'), /put several in a list/],
  [binding('core..*'), /empty word/],
  [withQueue(SINKS), /^c.yaml:2:3: nothing reaches queue "q"/],
  [withQueue(`where: { env: prod }, ${SINKS}`), /add bindings: \["#"\]/],
  [catchAll(`where: { level: { gte: wran } }, ${SINKS}`), /unknown level "wran"; did you mean "warn"\?/],
  [catchAll(`delivery: failover, ${SINKS}`), /changes nothing with one sink/],
  [catchAll('retain: { for: 7d }'), /^c.yaml:4:11: queue "q" takes every record, so none is left for "rest"/],
  [catchAll(`overflow: drop-oldest, ${SINKS}`), /overflow acts at maxSize/],
  [catchAll(`maxSize: 9GiB, ${SINKS}`), /the whole spool \(8 GiB\) fills before/],
  [`sources: { in: { type: stdin, defaults: { sytem: a } } }\n${binding('#')}`, /did you mean "system"\?/],
  [
    `sources: { in: { type: stdin, addFields: { at: "{hostname}:{filename}" } } }\n${binding('#')}`,
    /^c.yaml:1:48: \{filename\} stays as it is/,
  ],
  [
    catchAll('sinks: { a: { type: disk, path: "{system}.log" }, b: { type: disk, path: errors.log } }'),
    /some key would make sink q\/a write the file of q\/b/,
  ],
  [
    catchAll('sinks: { a: { type: http, url: "https://a.test", tls: { ca: no.pem } } }'),
    /tls.ca must name a readable/,
  ],
  [catchAll('sinks: { a: { type: module, module: ./no.mjs } }'), /there is no file ".\/no.mjs"/],
  [
    `levels: { audit: 35 }\nqueues: { q: { bindings: ["core.#", "*.info.*", "biz.error.*"], ${SINKS} } }`,
    /nothing binds the levels trace, debug, audit, warn, fatal, so a record such as app.fatal.common is/,
  ],
])('%j', (text, warning) => {
  expect(warnings(text)).toEqual([expect.stringMatching(warning)]);
});

test.each([
  binding('#.important'),
  catchAll(`where: { level: { gte: WARNING, lt: 60 } }, ${SINKS}`),
  binding('*.audit.*'),
  catchAll('sinks: { a: { type: module, module: a-package }, b: { type: module, module: ./build.js } }'),
  binding('core.info.common.#'),
  `levels: { notice: 35 }\n${binding('*.notice.*')}`,
  `${binding('orders.created')}tests: [{ key: orders.created, queues: [q] }]`,
  `queues: { q: { bindings: "*.*.*", ${SINKS} } }`,
])('%j has none', (text) => {
  expect(warnings(text)).toEqual([]);
});

import { expect, test } from 'vitest';
import { scratch } from '../../support/index.js';
import { through } from './support.js';

const withModule = (code: string, settings = {}) =>
  through([{ module: 'step.mjs' }], { baseDir: scratch({ 'step.mjs': code }), ...settings });

test('a module changes, replaces and drops records, once each, and what it adds is redacted', () => {
  const { lines, ingest } = withModule(
    `let calls = 0;
    export default (record) => record.skip ? null : record.fresh ? { password: 1 } : Object.assign(record, { call: ++calls });`,
    { redact: ['password'] },
  );
  expect(
    lines({ a: 1 }, { skip: true }, '{"id": 18446744073709551615}', { fresh: true }, '{"s":"\\u00e9"}\r'),
  ).toEqual([
    '{"a":1,"call":1}',
    '{"id": 18446744073709551615,"call":2}',
    '{"password":"[Redacted]"}',
    '{"s":"\\u00e9","call":3}',
  ]);
  expect(ingest.counts).toMatchObject({ received: 5, dropped: 1, failed: 0 });
});

test.each([
  ['export default (r) => { r.a = 2; }', 'it returned nothing; return the record, or null'],
  ['export default (r) => [r]', 'it returned an array'],
  ['export default (r) => false', 'it returned a boolean'],
  ['export default (r) => new Date()', 'no object in JSON'],
  ['export default (r) => ({ n: 1n })', 'BigInt'],
  ['export default (r) => { r.a = 2; throw new Error("no user"); }', 'failed: no user;'],
  ['export default (r) => Promise.reject(new Error("late"))', 'it returned a promise'],
  ['export default async (r) => r', 'step.mjs is async'],
  ['await 1; export default (r) => r', 'it has a top-level await'],
  ['export const enrich = (r) => r', 'the default export of step.mjs is not a function'],
  ['export default (', 'cannot load step.mjs'],
])('with %s, records are kept and counted, with one message', (code, cause) => {
  const { records, ingest, messages } = withModule(code);
  expect([...records({ a: 1 }, { a: 1 }), ...records({ a: 1 })]).toEqual([{ a: 1 }, { a: 1 }, { a: 1 }]);
  expect(ingest.counts.failed).toBe(3);
  expect(messages).toEqual([expect.stringContaining(cause)]);
});

test('a call that never returns is cut off, and the calls around it are made once', () => {
  const { records, messages } = withModule(
    'let calls = 0; export default (r) => { if (r.hang) for (;;); return { call: ++calls }; }',
  );
  expect(records({}, { hang: true }, {})).toEqual([{ call: 1 }, { hang: true }, { call: 2 }]);
  expect(messages.join()).toContain('a call took over 1s, and was cut off');
});

import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { linesOf, through } from './support.js';

test.each([
  [{ set: { env: 'prod' } }, '{}', '{"env":"prod"}'],
  [{ set: { a: 2, 'req.id': 'r' } }, '{"a": 1, "req": {"x": 1.0} }', '{"a": 2, "req": {"x": 1.0,"id":"r"} }'],
  [{ set: { 'log.level': 'warn' } }, '{"log.level":"info"}', '{"log.level":"warn"}'],
  [{ set: { 'req.id': 1 } }, '{"req":"GET /"}', '{"req":"GET /","req.id":1}'],
  [{ rename: { reqId: 'id' } }, '{"req\\u0049d" : 1e3, "b": 2}', '{"id" : 1e3, "b": 2}'],
  [{ rename: { reqId: 'request.id' } }, '{"reqId":1,"b":2}', '{"request":{"id":1},"b":2}'],
  [{ rename: { reqId: 'req.id' } }, '{"reqId":1,"req":{"u":2}}', '{"req":{"u":2,"id":1}}'],
  [
    { rename: { level: 'severity' } },
    '{"level":30,"a":1,"level":"own"}',
    '{"severity":30,"a":1,"severity":"own"}',
  ],
  [{ rename: { message: 'msg' } }, '{"msg":1,"message":2}', '{"msg":2}'],
  [{ rename: { log: 'msg' } }, '{"log":1,"log.level":2}', '{"msg":1,"log.level":2}'],
  [{ remove: ['a'] }, '{"a": 1, "b": 2, "\\u0061": 3, "a.c": 4}', '{"b": 2}'],
  [
    { remove: ['**.pw', 'c[*].n'] },
    '{"u":{"v":[{"pw":1}]},"c":[{"n":1,"m":2},3]}',
    '{"u":{"v":[{}]},"c":[{"m":2},3]}',
  ],
  [
    { parse: { format: 'logfmt' } },
    '{"time":1,"msg":"msg=hi b=\\"x y\\"\\n"}',
    '{"time":1,"msg":"hi","b":"x y"}',
  ],
  [
    { parse: { field: 'p', format: 'json', into: 'p' } },
    '{"p":"{\\"n\\":9007199254740993}"}',
    '{"p":{"n":9007199254740993}}',
  ],
  [
    {
      parse: { field: 'r.line', format: { pattern: '^(?<who>\\S+) (?<ms>\\d+)$', types: { ms: 'number' } } },
    },
    '{"r":{"line":"a\\",\\"admin\\":true 12"}}',
    '{"r":{"line":"a\\",\\"admin\\":true 12"},"who":"a\\",\\"admin\\":true","ms":12}',
  ],
])('%j makes of %s %s', (step, before, after) => {
  expect(through([step]).lines(before, before, before)).toEqual([after, after, after]);
});

test('steps steer the key, and each sees what those before it did', () => {
  const { read } = through([
    { set: { type: 'important' }, when: { path: { matches: '^/pay/' } } },
    { rename: { sev: 'level' } },
    { set: { page: true }, when: { type: 'important', level: { gte: 'error' } } },
  ]);
  expect(read(linesOf({ path: '/pay/1', sev: 'FATAL' }, { path: '/', sev: 50 }))).toEqual({
    lines: ['{"path":"/pay/1","level":"FATAL","type":"important","page":true}', '{"path":"/","level":50}'],
    keys: ['app.fatal.important', 'app.error.common'],
  });
});

test('set fills placeholders as text, copies a field that stands alone, and leaves out what it cannot fill', () => {
  const { read } = through([
    {
      set: {
        at: '{hostname}:{fileStem}',
        what: '{level} {req.url} {n}',
        copy: { of: '{req}' },
        none: 'x{gone}',
      },
    },
  ]);
  const record = { level: 50, req: { url: '/"{n}"' }, n: [1, 'a'] };
  const { lines } = read(linesOf(record, record, record), { file: '/var/log/api.log' });
  const expected = {
    ...record,
    at: `${hostname()}:api`,
    what: 'error /"{n}" [1,"a"]',
    copy: { of: record.req },
  };
  expect(lines.map((line) => JSON.parse(line))).toEqual([expected, expected, expected]);
});

test('a condition on time sees a time that an earlier step gave another name', () => {
  const { records } = through([{ rename: { at: 'ts' } }, { drop: { time: { lt: '2026-01-01T00:00:00Z' } } }]);
  const [old, recent] = ['2025-06-01T00:00:00Z', '2026-06-01T00:00:00Z'];
  expect(records({ at: old }, { at: recent })).toEqual([{ ts: recent }]);
});

test('more steps than share one pass all act', () => {
  const steps = Array.from({ length: 70 }, (_, n) => ({ set: { [`f${n}`]: n }, when: { n: { lte: n } } }));
  const [all, last] = through(steps).records({ n: 0 }, { n: 69 });
  expect([Object.keys(all).length, last]).toEqual([71, { n: 69, f69: 69 }]);
});

test('text that does not fit is kept and counted, with one message; a missing field is no failure', () => {
  const { records, ingest, messages } = through([{ parse: { field: 'p', format: 'json' } }]);
  const given = [{ p: '{"a":' }, { p: '[1]' }, { p: 5 }, { p: '' }, {}];
  expect([records(...given), records(...given)]).toEqual([given, given]);
  expect(ingest.counts.failed).toBe(4);
  expect(messages).toEqual([expect.stringContaining('steps[0] (parse) failed: the text of p does not fit')]);
});

test.each([
  [[{ parse: { field: 'p', format: 'json' } }], { p: '{"password":"hunter2"}' }],
  [[{ parse: { field: 'p', format: 'json', into: 'user' } }], { p: '{"token":"hunter2"}' }],
  [[{ parse: { format: { pattern: 'is (?<password>.*)' } } }], { msg: 'it is hunter2' }],
  [[{ parse: { field: 'p', format: 'logfmt' } }, { rename: { password: 'x' } }], { p: 'password=hunter2' }],
  [[{ rename: { pw: 'password' } }], { pw: 'hunter2' }],
  [[{ rename: { u: 'user' } }, { rename: { 'user.token': 'x' } }], { u: { token: 'hunter2' } }],
  [[{ rename: { password: 'x' } }], { password: 'hunter2' }],
  [[{ set: { x: '{password}' } }], { password: 'hunter2' }],
])('nothing escapes redact through %j', (steps, record) => {
  const lines = through(steps, { redact: ['password', 'user.token'] }).lines(record, record, record);
  expect(lines).toHaveLength(3);
  for (const line of lines)
    expect([line.includes('hunter2'), line.includes('[Redacted]')]).toEqual([false, true]);
});

test('a record on which remove fails becomes a dead letter, and the others keep their keys', () => {
  const { read, ingest, messages } = through([{ drop: { n: 0 } }, { remove: ['**.pw'] }, { set: { ok: 1 } }]);
  const deep = `{"a":${'['.repeat(5000)}{"pw":1}${']'.repeat(5000)}}`;
  const result = read(linesOf({ n: 0 }, { n: 1, pw: 1 }, deep, { n: 3 }), { key: ['a', 'b', 'c', 'd'] });
  expect(result).toEqual({ lines: ['{"n":1,"ok":1}', '{"n":3,"ok":1}'], keys: ['b', 'd'] });
  expect(ingest.deadLetters).toMatchObject([
    {
      record: Buffer.from(`${deep.replace('"pw":1', '"pw":"[Redacted]"')}\n`),
      reason: 'steps[1] (remove) failed: a record is nested over 200 deep',
    },
  ]);
  expect(ingest.counts).toMatchObject({ received: 4, dropped: 1, failed: 1 });
  expect(messages).toEqual([expect.stringContaining('such records become dead letters')]);
});

test('set writes a brace for {{}', () => {
  const steps = [{ set: { route: '/users/{{}id}', both: '{{}id} is {id}' } }];
  expect(through(steps).records({ id: 7 })).toEqual([{ id: 7, route: '/users/{id}', both: '{id} is 7' }]);
});

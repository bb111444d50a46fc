import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ndjson, runCli } from '../support/index.js';
import { RETAINS_ALL, retaining } from './support.js';

const START = Date.parse('2027-01-01T00:00:00Z');
/** Enough for a search to begin looking for needles. */
const FILLER = ndjson(Array.from({ length: 1500 }, (_, n) => ({ system: 'filler', time: START, n })));
const only = (edits: object) => ({ queues: { all: { ...RETAINS_ALL, ...edits } } });

test('filters find records however their JSON is spelled, and give them unchanged', async () => {
  const lines = [
    `{"system":"shop","level":50,"time":${START + 3000},"msg":"caf\\u00e9 \\"x\\" a\\/b C:\\\\temp","id":9007199254740993,"n":"1500"}`,
    `{"system":"shop", "severity" : "WARNING","time":"2027-01-01T00:00:01Z","req":{"id":"\\u00727"},"id":9007199254740992,"\\u006e":1501}`,
    `{"system":"pay","time":${START + 2000},"msg":"one\\null Timeout","req.id":"r7","user":1.234567e6,"o":{"n":1},"n" : 2e3}`,
  ];
  const { search } = await retaining(`${FILLER}${lines.join('\n')}\n`);
  const expectations = [
    [{ patterns: ['shop.#', '*.error.*'] }, [0, 1]],
    [{ since: '2027-01-01T00:00:01Z', until: '2027-01-01T00:00:03Z' }, [1, 2]],
    [{ where: ['level>=warn'] }, [0, 1]],
    [{ where: ['req.id=r7'] }, [1, 2]],
    [{ where: ['req.id=r7', '!msg'] }, [1]],
    [{ where: ['user=1234567'] }, [2]],
    [{ where: ['n>=1500'] }, [0, 1, 2]],
    [{ where: ['id=9007199254740993'] }, [0]],
    [{ where: ['id>9007199254740992'] }, [0]],
    [{ where: ['msg~^caf. "'] }, [0]],
    [{ where: ['{ any: [{ system: pay }, { msg: { contains: é } }] }'] }, [0, 2]],
    [{ grep: ['café "x" a/b C:\\temp'] }, [0]],
    [{ grep: ['C:\\\\temp'] }, [0]],
    [{ grep: ['"system":"pay"'] }, [2]],
    [{ grep: ['null'] }, []],
    [{ grep: ['timeout'] }, []],
    [{ grep: ['timeout'], ignoreCase: true }, [2]],
    [{ grep: ['CAFÉ', 'shop'], ignoreCase: true }, [0]],
  ] as const;
  for (const [query, indexes] of expectations)
    expect((await search(query)).lines, JSON.stringify(query)).toEqual(indexes.map((index) => lines[index]));

  const { found } = await search({ patterns: ['shop.#', 'pay.#'] });
  expect(found.map(({ key, level, time }) => [key, level, time - START])).toEqual([
    ['shop.error.common', 'error', 3000],
    ['shop.warn.common', 'warn', 1000],
    ['pay.info.common', 'info', 2000],
  ]);
  expect(new Set(found.map(({ id }) => id)).size).toBe(3);
  expect((await search({}, undefined, found[0].position)).found).toEqual(found.slice(1));

  const gapsOf = async (since: string, config?: object) =>
    (await search({ since }, config)).gaps.map(({ message }) => message);
  expect(await gapsOf('2027-01-01T00:00Z')).toEqual([]);
  expect(await gapsOf('2026-12-31T23:59Z')).toEqual([
    expect.stringContaining('queue all goes back to 2027-01-01T00:00:00Z'),
  ]);
  const printing = { queues: { all: { bindings: ['#'], sinks: { out: { type: 'console' } } } } };
  expect(await gapsOf('1h', printing)).toEqual([expect.stringContaining('give one "retain')]);
  await expect(search({ queue: 'al' })).rejects.toThrow('there is no queue "al"; these retain: all');
});

test('what the config hides now is hidden before the filters, and what its steps make is found', async () => {
  const record = {
    time: START,
    pw: 'hunter2',
    msg: 'to ann@example.com',
    reqId: 'r7',
    payload: '{"deep":"caf\\u00e9"}',
  };
  const { search, cwd } = await retaining(FILLER + ndjson([record]));
  const count = async (query: object, config: object) => (await search(query, config)).lines.length;

  const hiding = [
    { redact: ['pw'], steps: [{ mask: ['email'] }] },
    { steps: [{ remove: ['pw'] }, { mask: ['email'] }] },
  ];
  const source = { type: 'file', paths: ['in.log'], ...hiding[1] };
  const configs = [
    ...hiding.flatMap((edits) => [only(edits), { ...only({}), ...edits }]),
    { ...only({}), sources: { source } },
  ];
  for (const config of configs) {
    for (const query of [{ grep: ['hunter2'] }, { where: ['pw^=h'] }, { where: ['msg~ann'] }])
      expect(await count(query, config), JSON.stringify([query, config])).toBe(0);
    expect(await count({ grep: ['to [Redacted]'] }, config)).toBe(1);
  }

  expect(
    await count({ where: ['request.trace=r7'] }, only({ steps: [{ rename: { reqId: 'request.trace' } }] })),
  ).toBe(1);
  expect(
    await count(
      { grep: ['staging'] },
      only({ steps: [{ set: { env: 'staging' }, when: { pw: 'hunter2' } }] }),
    ),
  ).toBe(1);
  expect(
    await count({ where: ['deep=café'] }, only({ steps: [{ parse: { field: 'payload', format: 'json' } }] })),
  ).toBe(1);
  expect(
    await count({ since: '2030-01-01' }, only({ steps: [{ set: { time: '2031-01-01T00:00:00Z' } }] })),
  ).toBe(1501);
  expect(await count({ where: ['level=fatal'] }, only({ steps: [{ set: { level: 60 } }] }))).toBe(1501);
  // The name was free again when the record was stored.
  const refilling = { ...only({}), steps: [{ remove: ['reqId'] }, { rename: { id: 'reqId' } }] };
  expect(await count({ where: ['reqId=r7'] }, refilling)).toBe(1);

  await expect(count({}, only({ steps: [{ module: join(cwd, 'gone.mjs') }] }))).rejects.toThrow(
    'cannot load',
  );
  writeFileSync(join(cwd, 'hide.mjs'), 'export default ({ pw, ...rest }) => rest;');
  expect(await count({ grep: ['hunter2'] }, only({ steps: [{ module: join(cwd, 'hide.mjs') }] }))).toBe(0);
});

test('a record that several queues retain is shown once, with nothing that one of them hides', async () => {
  const queues = {
    all: { ...RETAINS_ALL, steps: [{ rename: { user: 'who' } }] },
    pay: { ...RETAINS_ALL, bindings: ['pay.#'], redact: ['user'], steps: [{ remove: ['card'] }] },
  };
  const [shop, pay] = ['shop', 'pay'].map((system) => ({ system, user: 'ann', card: 1 }));
  const { search } = await retaining(ndjson([shop, pay, shop]), { queues });
  const renamed = { system: 'shop', who: 'ann', card: 1 };
  expect((await search()).records).toEqual([renamed, { system: 'pay', who: '[Redacted]' }, renamed]);
  expect((await search({ queue: 'pay' })).records).toEqual([{ system: 'pay', user: '[Redacted]' }]);
  expect((await search({ queue: 'all' })).records).toEqual([renamed, { ...renamed, system: 'pay' }, renamed]);

  const parsing = (into: string) => ({
    ...RETAINS_ALL,
    steps: [{ parse: { format: 'json', into } }, { remove: [`${into}.pw`] }],
  });
  const { found, gaps } = await search({}, { queues: { all: parsing('a'), pay: parsing('b') } });
  expect(found.map(({ key }) => key)).toEqual(['shop.info.common', 'shop.info.common']);
  expect(gaps).toEqual([{ kind: 'withheld', message: expect.stringContaining('name one with --queue') }]);
});

test("a source's own level numbers mean what they did on the way in", async () => {
  const sources = { app: { type: 'file', paths: ['in.log'], key: { level: { fields: ['sev'] } } } };
  const { search } = await retaining(
    ndjson([
      { sev: 'error', level: 30 },
      { sev: 'info', level: 50 },
    ]),
    { ...only({}), sources },
  );
  expect((await search({ where: ['level>=warn'] })).found).toMatchObject([
    { level: 'error', line: '{"sev":"error","level":30}' },
  ]);
});

test('a secret in broken, pretty-printed JSON is not found without the line that names it', async () => {
  const { search } = await retaining(`${FILLER}{\n  "pw": [\n    "hunter2",\n  ]\n}\n`);
  expect((await search({ grep: ['hunter2'] })).lines.length).toBe(1);
  expect((await search({ grep: ['hunter2'] }, only({ redact: ['pw'] }))).lines).toEqual([]);
});

test("a queue's gap is told only if the query could miss records by it", async () => {
  const bound = (binding: string, more = {}) => ({ ...RETAINS_ALL, bindings: [binding], ...more });
  const queues = { shop: bound('shop.#'), errors: bound('*.error.*'), fatal: bound('shop.fatal.*') };
  const input = ndjson([
    { system: 'shop', time: START },
    { system: 'pay', level: 'error', time: START + 60_000 },
  ]);
  const { search } = await retaining(input, { queues });
  const gapsOf = async (pattern: string, later?: object) =>
    (await search({ patterns: [pattern], since: '2027-01-01T00:00:30Z' }, later)).gaps.map(
      ({ message }) => message,
    );
  const errors = expect.stringContaining('queue errors goes back to 2027-01-01T00:01:00Z');
  expect(await gapsOf('#')).toEqual([errors]);
  expect(await gapsOf('shop.#')).toEqual([]);
  expect(await gapsOf('*.info.*')).toEqual([]);
  expect(await gapsOf('pay.info.*')).toEqual([expect.stringContaining('queue shop retains only shop.#')]);
  expect(await gapsOf('shop.#', { queues: { ...queues, shop: bound('shop.#', { sample: 0.5 }) } })).toEqual([
    errors,
    'queue fatal retains no records now',
  ]);
});

test('a number is counted as one value however it is spelled', async () => {
  const spellings = ['500', '5e2', '500.0', '1.50', '1.5', '9007199254740993', '"500.0"'];
  const { cwd } = await retaining(spellings.map((each) => `{"v":${each}}\n`).join(''));
  const { stdout } = await runCli(['search', '--count-by', 'v', '--json'], { cwd });
  expect(stdout.trimEnd().split('\n').sort()).toEqual([
    '{"v":"500.0","count":1}',
    '{"v":1.5,"count":2}',
    '{"v":500,"count":3}',
    '{"v":9007199254740993,"count":1}',
  ]);
});

test('a number is found wherever its point stands', async () => {
  const spellings = ['123456789000', '1.23456789e11', '123.456789e9', '1234567.89e5', '"123456789000"'];
  const lines = spellings.map((each) => `{"v":${each}}\n`).join('');
  const { search } = await retaining(`${'{"v":"none"}\n'.repeat(5000)}${lines}`);
  expect((await search({ where: ['v=123456789000'] })).lines.length).toBe(5);
});

test('a range with no start reaches past what has been let go', async () => {
  const { search } = await retaining(FILLER);
  const gapsUnder = async (config?: object) => (await search({ until: '2100-01-01' }, config)).gaps;
  expect(await gapsUnder()).toEqual([]);
  expect(await gapsUnder(only({ retain: { size: '10KiB' } }))).toMatchObject([{ kind: 'not-retained' }]);
});

test('a range is incomplete up to the latest record that was let go, though older ones stay', async () => {
  const hourOf = (system: string) =>
    ndjson(Array.from({ length: 60 }, (_, n) => ({ system, time: START + n * 60_000 })));
  const { search } = await retaining(hourOf('web') + hourOf('pay'));
  const gapsOf = async (since: string, records: number) => {
    const size = (hourOf('web').length / 60) * records;
    return (await search({ since }, only({ retain: { size } }))).gaps.map(({ message }) => message);
  };
  expect(await gapsOf('2027-01-01T00:30Z', 60)).toEqual([
    expect.stringContaining('has all its records only from 2027-01-01T00:59:00.001Z'),
  ]);
  expect(await gapsOf('2027-01-01T00:30Z', 100)).toEqual([]);
});

test('the time in which a queue did not retain is a gap', async () => {
  const { cwd, search } = await retaining(ndjson([{ time: START }]));
  const gaps = async () => (await search({ since: '2027-01-01T00:00Z' })).gaps;
  expect(await gaps()).toEqual([]);
  const retains = readFileSync(join(cwd, 'topiclog.yaml'));
  for (const config of ['queues: { all: { bindings: ["#"], sinks: { out: { type: console } } } }', retains]) {
    writeFileSync(join(cwd, 'topiclog.yaml'), config);
    expect(await runCli(['run', '--once'], { cwd })).toMatchObject({ code: 0 });
    expect(await gaps()).toMatchObject([{ kind: 'not-retained' }]);
  }
});

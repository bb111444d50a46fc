import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { explain } from '../../src/config/explain.js';
import type { Config } from '../../src/config/schema.js';
import { selectionOptions } from '../../src/exchange/options.js';
import { Router } from '../../src/exchange/router.js';
import { isObject, lineOf, objectTexts, readerWith, SEEDED, WORDS } from '../record/support.js';
import { recordingReporter } from '../support/index.js';

function configOf(queues: Record<string, object>, unrouted?: string) {
  const parsed = Object.entries(queues).map(([name, queue]) => [
    name,
    { ...selectionOptions.parse({ bindings: ['#'], ...queue }), steps: [] },
  ]);
  return { queues: Object.fromEntries(parsed), unrouted, key: {}, levels: {}, redact: [], sources: {} };
}

const explainRoute = async (config: object, text: string) =>
  (await explain(config as Config, { text }, recordingReporter().report))[0];

function route(config: ReturnType<typeof configOf>, records: unknown[], settings = {}, envelope = {}) {
  const router = new Router(config);
  const { reader } = readerWith({ fields: router.fields, ...settings });
  const { choices, choiceOf } = router.route(
    reader.read(Buffer.from(records.map(lineOf).join('')), envelope),
  );
  return Array.from(choiceOf, (index) => choices[index]);
}

const passes = (where: object, record: unknown, settings?: object, envelope?: object) =>
  !route(configOf({ only: { where } }), [record], settings, envelope)[0].unmatched;

test('a decimal equals the number that JSON.parse reads, and no neighbour of it', () => {
  const decimal = fc.stringMatching(/^-?(0|[1-9]\d{0,8})(\.\d{1,12})?$/);
  fc.assert(
    fc.property(decimal, (text) => {
      const [record, value] = [`{"ms":${text}}`, JSON.parse(text)];
      expect(passes({ ms: { gte: value, lte: value } }, record)).toBe(true);
      expect(passes({ any: [{ ms: { gt: value } }, { ms: { lt: value } }] }, record)).toBe(false);
    }),
    SEEDED,
  );
});

test('a record goes once to each bound queue, else to unrouted, and equal lists are one array', () => {
  const config = configOf(
    {
      keep: { bindings: ['core.#', '*.error.*'] },
      print: { bindings: ['*.info.*'] },
      rest: { bindings: [] },
    },
    'rest',
  );
  const choices = route(config, [
    { system: 'core', level: 50 },
    { level: 50 },
    { system: 'core' },
    { level: 20 },
  ]);
  expect(choices.map(({ queues, unmatched }) => [queues.join(), unmatched])).toEqual([
    ['keep', false],
    ['keep', false],
    ['keep,print', false],
    ['rest', true],
  ]);
  expect(choices[0].queues).toBe(choices[1].queues);
});

describe('where', () => {
  test.each<[object, unknown, boolean]>([
    [{ all: { env: 'prod', status: { gte: 500 } } }, { env: 'prod', status: 503 }, true],
    [{ all: { env: 'prod', status: { gte: 500 } } }, { env: 'prod', status: 404 }, false],
    [{ any: [{ a: 1, b: 2 }, { all: { c: 3 } }] }, { a: 1, c: 3 }, true],
    [{ any: [{ a: 1, b: 2 }, { all: { c: 3 } }] }, { a: 1 }, false],
    [{ status: { gt: 400, lt: 500 } }, { status: '404' }, true],
    [{ 'res.status': [500, 503] }, { res: { status: 503 } }, true],
    [{ 'res.status': { in: [500, 503] } }, { 'res.status': 500 }, true],
    [{ env: { not: ['dev', 'test'] } }, {}, true],
    [{ not: { url: { prefix: ['/health', '/ping'] } } }, { url: '/ping/1' }, false],
    [{ tags: { contains: 'db' } }, { tags: ['dbx', { a: 'db' }] }, false],
    [{ tags: { contains: 'db' } }, { tags: [1, 'db'] }, true],
    [{ id: '9007199254740993' }, '{"id":9007199254740993}', true],
    [{ id: '9007199254740993' }, '{"id":9007199254740992}', false],
    [{ day: { gte: '2026-03-01' } }, { day: '2026-03-04' }, true],
    [{ level: { gte: 'warn' } }, { severity: 'CRITICAL' }, true],
    [{ level: { gte: 'WARNING' } }, { level: 3 }, true],
    [{ level: { gte: 40 } }, { level: 'info' }, false],
    [{ level: { gte: 35 } }, { level: 35 }, true],
    [{ level: { lte: 'info' } }, { level: 35 }, true],
    [{ level: { lte: 'info' } }, {}, true],
    [{ level: { lt: 'fatal' } }, { level: 'odd' }, false],
    [{ level: 'error' }, { level: 50 }, true],
    [{ level: 'error', msg: { contains: 'disk' } }, '[ERROR] disk full', true],
  ])('%j on %j is %s', (where, record, expected) => expect(passes(where, record)).toBe(expected));

  test("a level is the source's own, or that of a key given outright", () => {
    const where = { level: { gt: 'info' } };
    expect(passes(where, { level: 'audit' }, { source: { levels: { audit: 35 } } })).toBe(true);
    expect(passes(where, {}, {}, { key: 'core.error.common' })).toBe(true);
    expect(passes(where, { level: 20 }, {}, { key: 'core.error.common' })).toBe(false);
  });

  test('reads the right bytes when lines around were changed', () => {
    const records = ['{"a":1}', 'text', '\ufeff{"a":1}\r', '', '{"a":2}', '{"b":0,"a":1}\r', '{"a":1}'];
    for (const addFields of [{}, { other: 1 }, { type: 'x' }]) {
      const choices = route(configOf({ only: { where: { a: 1 } } }), records, {
        source: { addFields },
        redact: ['b'],
      });
      expect(choices.map(({ unmatched }) => !unmatched)).toEqual([true, false, true, false, true, true]);
    }
    expect(passes({ env: 'prod' }, {}, { source: { addFields: { env: 'prod' } } })).toBe(true);
  });

  test('a miss is unmatched, and the unrouted queue takes it whatever its own condition', () => {
    const [choice] = route(configOf({ rest: { where: { a: 1 } } }, 'rest'), [{}]);
    expect(choice).toMatchObject({ queues: ['rest'], unmatched: true });
  });

  test('stays right past the number of outcomes that is remembered', () => {
    const names = Array.from({ length: 14 }, (_, bit) => `q${bit}`);
    const sets = Array.from({ length: 2 ** 14 }, (_, bits) => names.filter((_, bit) => bits & (1 << bit)));
    const config = configOf(Object.fromEntries(names.map((name) => [name, { where: { [name]: 1 } }])));
    const choices = route(
      config,
      sets.map((set) => Object.fromEntries(set.map((name) => [name, 1]))),
    );
    expect(choices.map(({ queues }) => queues.join())).toEqual(sets.map(String));
  });

  test('agrees with a JSON.parse model, and so does its explanation', () => {
    const numberOf = (value: unknown) =>
      typeof value === 'number' || (typeof value === 'string' && /^-?\d+$/.test(value))
        ? Number(value)
        : Number.NaN;
    const isWord = (value: unknown) => typeof value === 'string' || typeof value === 'boolean';
    const tests: Record<string, (value: unknown, operand: never) => boolean> = {
      eq: (value, operand) =>
        value === operand || (isWord(value) && operand !== null && String(value) === String(operand)),
      exists: (value, operand) => (value !== undefined) === operand,
      gt: (value, operand) => numberOf(value) > operand,
      lte: (value, operand) => numberOf(value) <= operand,
      prefix: (value, operand) => isWord(value) && String(value).startsWith(operand),
      contains: (value, operand) =>
        Array.isArray(value)
          ? value.some((each) => isWord(each) && String(each) === operand)
          : isWord(value) && String(value).includes(operand),
    };
    function holds(where: Record<string, never>, record: unknown): boolean {
      if (where.all) return where.all.every((part: object) => holds(part, record));
      if (where.any) return where.any.some((part: object) => holds(part, record));
      if (where.not) return !holds(where.not, record);
      const [[path, test]] = Object.entries<object>(where);
      const [[name, operand]] = Object.entries(test);
      return tests[name](
        path.split('.').reduce((value, step) => (isObject(value) ? value[step] : undefined), record),
        operand,
      );
    }
    const word = fc.constantFrom('u', 'b"', ...WORDS.filter((each) => /\D/.test(each)));
    const number = fc.constantFrom(5, 40, 500, -0.5);
    const operands = {
      eq: fc.oneof(word, number, fc.constantFrom(true, null)),
      exists: fc.boolean(),
      gt: number,
      lte: number,
      prefix: word,
      contains: word,
    };
    const fieldTest = fc.oneof(
      ...Object.entries(operands).map(([name, operand]) => fc.record({ [name]: operand })),
    );
    const { condition } = fc.letrec((tie) => {
      const parts = fc.array(tie('condition'), { minLength: 1, maxLength: 3 });
      const leaf = fc
        .tuple(fc.constantFrom('a', 'b', 'a.b'), fieldTest)
        .map(([path, test]) => ({ [path]: test }));
      return {
        condition: fc.oneof(
          { maxDepth: 2 },
          leaf,
          leaf,
          fc.record({ all: parts }),
          fc.record({ any: parts }),
          fc.record({ not: tie('condition') }),
        ),
      };
    });
    fc.assert(
      fc.property(
        condition,
        fc.array(objectTexts(['a', 'b']), { minLength: 10, maxLength: 10 }),
        (where, texts) => {
          const config = configOf({ only: { where } });
          const expected = texts.map((text) => holds(where, JSON.parse(text)));
          expect(route(config, texts).map(({ unmatched }) => !unmatched)).toEqual(expected);
          const router = new Router(config);
          const records = readerWith({ fields: router.fields }).reader.read(Buffer.from(lineOf(texts[0])));
          expect(router.explain(records, 0).queues.length > 0).toBe(expected[0]);
        },
      ),
      { ...SEEDED, numRuns: 600 },
    );
  });
});

describe('sample', () => {
  const traces = Array.from({ length: 10_000 }, (_, index) => ({ trace: `t${index}` }));
  const kept = (sample: unknown, records: unknown[]) =>
    route(configOf({ some: { sample } }), records).map(({ queues }) => queues.length > 0);
  const share = (flags: boolean[]) => flags.filter(Boolean).length / flags.length;

  test.each([0, 0.2, 1, { rate: 0.2, by: 'trace' }, { rate: 0.2, by: 'absent' }])(
    '%j keeps its share',
    (sample) => {
      expect(share(kept(sample, traces))).toBeCloseTo(typeof sample === 'number' ? sample : sample.rate, 1);
    },
  );

  test('by a field keeps the same values however they are written, and a higher rate keeps them too', () => {
    const low = kept({ rate: 0.1, by: 'trace' }, traces);
    expect(
      kept(
        { rate: 0.1, by: 'trace' },
        traces.map((_, index) => `{"n":1,"trace":"\\u0074${index}"}`),
      ),
    ).toEqual(low);
    expect(kept({ rate: 0.5, by: 'trace' }, traces).filter((_, index) => low[index])).not.toContain(false);
  });

  test('a record that is left out is not unmatched, and the unrouted queue may sample too', () => {
    const config = configOf(
      { some: { bindings: ['*.info.*'], sample: 0 }, rest: { bindings: [], sample: 0 } },
      'rest',
    );
    expect(route(config, [{}, { level: 50 }])).toMatchObject([
      { queues: [], sampledOut: ['some'], unmatched: false },
      { queues: [], sampledOut: ['rest'], unmatched: true },
    ]);
  });
});

describe('explainRoute', () => {
  const config = configOf(
    {
      keep: { bindings: ['core.#', '*.error.*', 'biz.#'] },
      alerts: {
        bindings: ['*.error.*'],
        where: { env: 'prod', any: { status: { gte: 500 }, err: { exists: true } } },
      },
      some: { bindings: ['biz.#'], sample: 0.5 },
      none: { bindings: ['biz.#'], sample: { rate: 0, by: 'id' } },
      rest: { bindings: [] },
    },
    'rest',
  );

  test('names the bindings that matched and the condition that failed', async () => {
    expect(await explainRoute(config, '{\n"system":"core","level":50,"env":"prod","status":404}')).toEqual({
      key: 'core.error.common',
      record: '{"system":"core","level":50,"env":"prod","status":404}',
      queues: [{ name: 'keep', bindings: ['core.#', '*.error.*'] }],
      rejected: [
        {
          name: 'alerts',
          bindings: ['*.error.*'],
          reason: 'needs status >= 500 or err exists, but status is 404, err is missing',
        },
      ],
      unrouted: false,
    });
  });

  test('tells chance from a steady sample', async () => {
    expect(await explainRoute(config, '{"system":"biz","id":1}')).toMatchObject({
      queues: [{ name: 'keep' }, { name: 'some', sample: 0.5 }],
      rejected: [{ name: 'none', reason: 'its id is not in the sample of 0' }],
    });
  });

  test('takes a key or a line of text', async () => {
    expect(await explainRoute(config, 'a.b')).toEqual({
      key: 'a.b',
      queues: [{ name: 'rest', bindings: [] }],
      rejected: [],
      unrouted: true,
    });
    expect((await explainRoute(config, 'ERROR disk full')).key).toBe('app.error.common');
  });

  test('takes broken JSON as text, and refuses a key that is too long', async () => {
    expect((await explainRoute(config, '{level: 50}')).key).toBe('app.info.common');
    await expect(explainRoute(config, 'x'.repeat(256))).rejects.toThrow('at most 255 bytes');
  });
});

test.each<[object, string, string]>([
  [{ where: { status: { gtee: 500 } } }, 'where.status.gtee', 'did you mean "gte"?'],
  [{ where: { res: { statusCode: 500 } } }, 'where.res.statusCode', 'is written "res.statusCode"'],
  [{ where: { any: [{ a: { exists: 'yes' } }] } }, 'where.any.0.a.exists', 'true or false'],
  [{ where: { a: { gt: [1] } } }, 'where.a.gt', 'to compare with'],
  [{ where: { a: [] } }, 'where.a', 'empty list'],
  [{ where: { all: {} } }, 'where.all', 'expected conditions'],
  [{ where: { 'a.*': 1 } }, 'where.a.*', 'one field'],
  [{ where: { id: 2 ** 53 + 2 } }, 'where.id', 'quote it'],
  [{ sample: 10 }, 'sample', 'from 0 to 1'],
  [{ sample: '10%' }, 'sample', 'from 0 to 1'],
  [{ bindings: ['x'.repeat(256)] }, 'bindings.0', '255 bytes'],
])('%j is refused', (options, path, message) => {
  const issues = selectionOptions.safeParse(options).error?.issues;
  expect(issues?.map((issue) => [issue.path.join('.'), issue.message])).toEqual([
    [path, expect.stringContaining(message)],
  ]);
});

describe('levels mean the same', () => {
  const taken = (test: object, values: unknown[], levels: object) =>
    values.filter((level) => passes({ level: test }, { level }, { source: { levels } }));

  test('on a scale that counts down', () => {
    const levels = { fatal: 10, error: 20, audit: 25, warn: 30, info: 40, debug: 50 };
    const numbers = Object.values(levels);
    expect(taken({ gte: 'error' }, numbers, levels)).toEqual([10, 20]);
    expect(taken({ gt: 'warn' }, numbers, levels)).toEqual([10, 20, 25]);
    expect(taken({ gte: 50 }, numbers, levels)).toEqual([10, 20]);
    expect(taken({ lt: 'info' }, [...numbers, 'trace'], levels)).toEqual([50, 'trace']);
  });

  test("under syslog's names", () => {
    const levels = { emerg: 0, alert: 1, crit: 2, error: 3, warning: 4, notice: 5, info: 6, debug: 7 };
    expect(taken({ gte: 'warn', lt: 'fatal' }, Object.values(levels), levels)).toEqual([3, 4]);
  });

  test("in a logger's own field, also under a key that was given", () => {
    const passing = [17, 9].map((severityNumber) =>
      passes({ level: { gte: 'error' } }, { severityNumber }, {}, { key: 'given' }),
    );
    expect(passing).toEqual([true, false]);
  });
});

describe('times compare as times', () => {
  const ms = Date.parse('2027-01-01T10:29:59.999Z');

  test.each([
    { time: ms },
    { time: '2027-01-01T11:29:59.999+01:00' },
    { time: 12, ts: ms / 1000 },
    { t: { $date: new Date(ms) } },
  ])('in %j', (record) => {
    const tests = [
      { lt: '2027-01-01T10:30Z' },
      { gte: '2027-01-01T10:30:00Z' },
      { gt: '2026-12-30' },
      ms * 1000,
    ];
    const results = tests.map((time) => route(configOf({ q: { where: { time } } }), [{}, record]));
    expect(results.map(([, { unmatched }]) => !unmatched)).toEqual([true, false, true, true]);
    expect(results.every(([{ unmatched }]) => unmatched)).toBe(true);
  });

  test('in any field, while other values compare as before', () => {
    expect(passes({ due: { lt: '2027-01-01T10:30:00Z' } }, { due: '2027-01-01T11:00:00+01:00' })).toBe(true);
    expect(passes({ due: { gte: '2027-01-01' } }, { due: '2027-01-02' })).toBe(true);
    expect(passes({ time: { gt: 10 } }, { time: 12 })).toBe(true);
  });
});

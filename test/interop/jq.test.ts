// `search` and the real jq must choose and count the same records, for seeded random records and queries.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { searchFiles } from '../../src/search/files/index.js';
import { parseQuery } from '../../src/search/query.js';
import { collect, RETAINS_ALL, retaining } from '../search/support.js';
import { Random } from '../simulation/random.js';
import { runCli } from '../support/index.js';

const START = Date.parse('2026-06-01T00:00:00Z');
const RECORDS = 3000;
const PLAIN = 400;
const QUERIES = 100;
const LEVELS = { debug: 20, info: 30, warn: 40, error: 50 };
/** None can be part of a name, a number or JSON's own syntax, so that jq need only look in strings. */
const WORDS = [
  'Timeout',
  'café',
  'Z/Y',
  'Q"R',
  'C:\\Dir',
  'X=Y Z',
  '<B>&',
  '日本語',
  '😀K',
  'T\tU',
  'Refused',
];
const SYSTEMS = ['shop', 'pay', 'mail'];
const quote = (value: unknown) => JSON.stringify(value);

const word = (random: Random) =>
  `${random.pick(WORDS)}${random.chance(0.7) ? `_${random.between(0, 9)}` : ''}`;

/** As loggers differ: in blanks, in what they escape, and in how they write numbers. */
function spelled(value: unknown, random: Random): string {
  if (typeof value === 'number')
    return value < 1e9 && random.chance(0.1) ? value.toExponential() : `${value}`;
  if (typeof value === 'string') {
    const escaped = random.pick([
      /(?!)/g,
      /(?!)/g,
      /[^ -~]|[<>&]/g,
      random.chance(0.2) ? /(?<!\\)[A-Za-e]/g : /(?!)/g,
    ]);
    const json = quote(value).replace(
      escaped,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
    return random.chance(0.3) ? json.replaceAll('/', '\\/') : json;
  }
  if (typeof value !== 'object' || value === null) return quote(value);
  if (Array.isArray(value)) return `[${value.map((each) => spelled(each, random))}]`;
  const blank = random.pick(['', '', ' ']);
  const fields = Object.entries(value).filter(([, each]) => each !== undefined);
  return `{${fields.map(([name, each]) => `${spelled(name, random)}:${blank}${spelled(each, random)}`).join(`,${blank}`)}}`;
}

function recordOf(n: number, random: Random) {
  const maybe = <T>(probability: number, value: T) => (random.chance(probability) ? value : undefined);
  return {
    n,
    level: random.pick(Object.values(LEVELS)),
    time: START + n * 1000 + random.between(-50, 50) * 1000,
    system: random.pick(SYSTEMS),
    status: maybe(0.8, random.pick([200, 404, 500, 503, 12_340, 12.5, -1])),
    req: maybe(0.5, { id: word(random), status: maybe(0.3, 500) }),
    tags: maybe(0.2, [word(random), word(random)]),
    err: maybe(0.05, random.pick([null, true, word(random)])),
    msg: `${word(random)} ${word(random)}`,
  };
}

/** The same test as `--where` text, as a config's mapping, and in jq. */
function testOf(random: Random): [string, object, string] {
  const [text, number] = [word(random), random.pick([200, 500, 12_340, 12.5])];
  const typed = `'${text}'`;
  const [sign, name] = random.pick(Object.entries({ '>': 'gt', '>=': 'gte', '<': 'lt', '<=': 'lte' }));
  const far = sign.startsWith('>') ? RECORDS - 100 : 10;
  const [level, rank] = random.pick(Object.entries(LEVELS));
  const expression = random.pick([
    '^Timeout_[1-4]',
    'Refused_?7?$',
    'café.* Z/Y',
    'fused_3|meout_2',
    'Timex*out_1',
  ]);
  return random.pick<[string, object, string]>([
    [`req.id=${text}`, { 'req.id': text }, `.req.id == ${quote(text)}`],
    [`req.id!=${typed}`, { 'req.id': { not: text } }, `.req.id != ${quote(text)}`],
    [`status=${number}`, { status: number }, `.status == ${number}`],
    [
      `status${sign}${number}`,
      { status: { [name]: number } },
      `.status != null and .status ${sign} ${number}`,
    ],
    [`level${sign}${level}`, { level: { [name]: level } }, `.level ${sign} ${rank}`],
    [`msg^=${typed}`, { msg: { prefix: text } }, `.msg | startswith(${quote(text)})`],
    [`msg*=${typed}`, { msg: { contains: text } }, `.msg | contains(${quote(text)})`],
    [`tags*=${typed}`, { tags: { contains: text } }, `any(.tags[]?; . == ${quote(text)})`],
    [`msg~${expression}`, { msg: { matches: expression } }, `.msg | test(${quote(expression)})`],
    [`n${sign}${far}`, { n: { [name]: far } }, `.n ${sign} ${far}`],
    ['err', { err: { exists: true } }, 'has("err")'],
    ['!req.status', { 'req.status': { exists: false } }, '.req.status == null'],
    ['err=null', { err: null }, 'has("err") and .err == null'],
  ]);
}

function queryOf(random: Random) {
  const query = { patterns: [] as string[], where: [] as string[], grep: [] as string[] };
  const times: { since?: string; until?: string } = {};
  const filters: string[] = [];
  for (let parts = random.between(1, 3); parts > 0; parts--) {
    const [a, b] = [testOf(random), testOf(random)];
    const [kind, text, system] = [random.between(0, 7), word(random), random.pick(SYSTEMS)];
    if (kind === 0 && query.patterns.length === 0) {
      query.patterns.push(`${system}.#`, '*.error.*');
      filters.push(`.system == "${system}" or .level == 50`);
    } else if (kind === 1 && !times.since) {
      const since = START + random.between(0, RECORDS) * 1000;
      const until = since + random.between(1, RECORDS) * 1000;
      Object.assign(times, { since: new Date(since).toISOString(), until: new Date(until).toISOString() });
      filters.push(`.time >= ${since} and .time < ${until}`);
    } else if (kind === 2 || kind === 3) {
      query.grep.push(text);
      filters.push(`any(.. | strings; contains(${quote(text)}))`);
    } else if (kind === 4) {
      const negates = random.chance(0.3);
      query.where.push(quote({ any: [a[1], negates ? { not: b[1] } : b[1]] }));
      filters.push(`(${a[2]}) or ((${b[2]})${negates ? ' | not' : ''})`);
    } else {
      query.where.push(a[0]);
      filters.push(a[2]);
    }
  }
  return { query: { ...query, ...times }, filter: filters.map((each) => `(${each})`).join(' and ') };
}

test.each([
  [1, {}, '.'],
  [
    2,
    { redact: ['req.id'], steps: [{ remove: ['tags'] }] },
    'del(.tags) | if .req then .req.id = "[Redacted]" else . end',
  ],
])('with seed %i and the edits %j, search agrees with jq', async (seed, edits, edit) => {
  const random = new Random(seed);
  // Records that are all alike come first, so that a search finds its needles rare and goes by them.
  const lines = Array.from({ length: RECORDS }, (_, n) =>
    n < PLAIN
      ? quote({ n, level: 30, time: START, system: 'mail', msg: '-'.repeat(50) })
      : spelled(recordOf(n, random), random),
  );
  const { cwd, search } = await retaining(`${lines.join('\n')}\n`, {
    queues: { all: { ...RETAINS_ALL, ...edits } },
  });
  const config = loadConfig(join(cwd, 'topiclog.yaml'));
  const jq = (program: string) =>
    JSON.parse(
      execFileSync('jq', ['-s', '-c', program, 'in.log'], { cwd, encoding: 'utf8', maxBuffer: 1e8 }),
    );

  const queries = Array.from({ length: QUERIES }, () => queryOf(random));
  const chosenAfter = (first: string): number[][] =>
    jq(`map(${first}) | [${queries.map(({ filter }) => `map(select(${filter}).n)`)}]`);
  const [retained, inFile] = [chosenAfter(edit), chosenAfter('.')];
  expect(retained.filter(({ length }) => length > 0 && length < RECORDS).length).toBeGreaterThan(QUERIES / 2);
  for (const [index, { query }] of queries.entries()) {
    expect(
      (await search(query)).records.map(({ n }) => n),
      quote(query),
    ).toEqual(retained[index]);
    const paths = [join(cwd, 'in.log')];
    const found = await collect((control) => searchFiles(config, parseQuery(query), { paths }, control));
    expect(found.lines, quote(query)).toEqual(inFile[index].map((n) => lines[n]));
  }

  const { stdout } = await runCli(['search', '--count-by', 'system,req.id', '--json'], { cwd });
  const groups = jq(
    `map(${edit}) | group_by([.system, .req.id]) | map({ system: .[0].system, "req.id": .[0].req.id, count: length })`,
  );
  expect(stdout.trimEnd().split('\n').toSorted()).toEqual(groups.map(quote).toSorted());
});

// The routing job: `core.#`, `*.*.important` and `*.error.*` go to q1.log, and `*.info.*` to q2.log.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import {
  type Contender,
  cleanUp,
  compare,
  figure,
  lastingFolder,
  newFolder,
  type Result,
  settings,
  sized,
  topiclog,
  wanted,
  writeConfig,
} from './harness.js';
import { type Expected, piecesOf, tallyOf, verifyOutputs } from './verify.js';

export { outputsComplete, verifyOutputs } from './verify.js';

/** The first record's time. It is recent, since some collectors take no old records. */
export const EPOCH = Date.now() - 3_600_000;
export const LEVELS: Record<number, string> = { 20: 'debug', 30: 'info', 40: 'warn', 50: 'error' };

export const SYSTEMS = ['core', 'biz', 'auth', 'mail', 'search'];
const WORDS =
  'request handled cache miss user session payment queued retry upstream timeout order shipped token renewed'.split(
    ' ',
  );

export interface Entry {
  n: number;
  level: number;
  system: string;
  type: string;
  /** Seeded, below 1. */
  random(): number;
  /** About `length` characters of words. */
  text(length: number): string;
}

/** Makes one line, without its newline. */
export type Shape = (entry: Entry) => string;

export const pinoShape =
  (textLength: number, extra: (entry: Entry) => object = () => ({})): Shape =>
  (entry) => {
    const { n, level, system, type, random, text } = entry;
    return JSON.stringify({
      level,
      time: EPOCH + n,
      pid: 4242,
      hostname: 'web-01.example.net',
      system,
      type,
      n,
      requestId: Math.floor(random() * 2 ** 48).toString(16),
      userId: Math.floor(random() * 1e6),
      ms: Math.round(random() * 5000) / 10,
      ...extra(entry),
      msg: text(textLength),
    });
  };

/** Lines of about 250 bytes. */
export const standard = pinoShape(68);

export function* entries(count: number): Generator<Entry> {
  let state = 20_260_304;
  const random = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
  const prose = Array.from({ length: 40_000 }, () => WORDS[Math.floor(random() * WORDS.length)]).join(' ');
  const text = (length: number) => {
    const start = Math.floor(random() * 100_000);
    return prose.slice(start, start + Math.round(length * (0.75 + random() / 2)));
  };
  for (let n = 0; n < count; n++) {
    const share = random();
    const level = share < 0.7 ? 30 : share < 0.85 ? 20 : share < 0.95 ? 40 : 50;
    yield {
      n,
      level,
      system: SYSTEMS[Math.floor(random() * 5)],
      type: random() < 0.1 ? 'important' : 'common',
      random,
      text,
    };
  }
}

export const keyOf = ({ system, level, type }: Entry) => `${system}.${LEVELS[level]}.${type}`;

export const outputsOf = ({ system, type, level }: Entry) => [
  ...(system === 'core' || type === 'important' || level === 50 ? ['q1.log'] : []),
  ...(level === 30 ? ['q2.log'] : []),
];

export interface Input {
  path: string;
  records: number;
  bytes: number;
  /** What each output must hold. */
  expected: Map<string, Expected>;
}

/** `arrives` gives a line as it must arrive, where that differs from what is written. */
export function writeInput(
  records: number,
  shape = standard,
  outputs = outputsOf,
  arrives?: (line: string, entry: Entry) => string,
  dir = newFolder(),
): Input {
  const input: Input = { path: join(dir, 'in.ndjson'), records, bytes: 0, expected: new Map() };
  let pending = '';
  for (const entry of entries(records)) {
    const line = shape(entry);
    const arriving = Buffer.from(`${arrives?.(line, entry) ?? line}\n`);
    for (const output of outputs(entry)) {
      const tally = input.expected.get(output) ?? { records: 0, bytes: 0, crc: 0, numbers: [] };
      input.expected.set(output, tally);
      tally.records = tally.numbers.push(entry.n);
      tally.bytes += arriving.length;
      tally.crc = crc32(arriving, tally.crc);
    }
    pending += `${line}\n`;
    if (pending.length < 1e6 && entry.n < records - 1) continue;
    const bytes = Buffer.from(pending);
    appendFileSync(input.path, bytes, { flush: entry.n === records - 1 });
    input.bytes += bytes.length;
    pending = '';
  }
  return input;
}

const standardInputs = new Map<number, Input>();

/** The routing job's input, or its first records. It is written once for all suites. */
export function standardInput(records = 1_000_000) {
  const input =
    standardInputs.get(sized(records)) ??
    writeInput(sized(records), standard, outputsOf, undefined, lastingFolder());
  standardInputs.set(sized(records), input);
  return input;
}

/** Gives the lines of an input from one number up to another. */
export function linesOf({ path }: Input) {
  const bytes = readFileSync(path);
  const starts = [0];
  for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) starts.push(at + 1);
  return (from: number, to = from + 1) => bytes.subarray(starts[from], starts[to]);
}

/** An input whose records arrive unchanged, several times over. With `write: false`, only what is expected of it. */
export function repeated(input: Input, times: number, { write = true } = {}): Input {
  const lines = linesOf(input);
  const path = write ? join(newFolder(), 'in.ndjson') : input.path;
  for (let copy = 1; write && copy <= times; copy++)
    appendFileSync(path, lines(0, input.records), { flush: copy === times });
  const expected = new Map<string, Expected>();
  for (const [name, { records, bytes, numbers }] of input.expected) {
    const content =
      records === input.records ? lines(0, records) : Buffer.concat(numbers.map((n) => lines(n)));
    let crc = 0;
    for (let copy = 0; copy < times; copy++) crc = crc32(content, crc);
    expected.set(name, { records: records * times, bytes: bytes * times, crc, numbers });
  }
  return { path, records: input.records * times, bytes: input.bytes * times, expected };
}

export const ALL = 'all.log';

/** The same input, with every record expected in the one output `ALL`. */
export function unsplit(input: Input): Input {
  const { records, bytes, path } = input;
  const numbers = Array.from({ length: records }, (_, n) => n);
  return {
    ...input,
    expected: new Map([[ALL, { records, bytes, numbers, crc: tallyOf(piecesOf(path)).crc }]]),
  };
}

export const diskQueue = (path: string, bindings: string[], options: object = {}) => ({
  bindings,
  sinks: { file: { type: 'disk', path } },
  ...options,
});

/** `options` go on both queues. `sinks` takes the place of the disk sink; it is given `q1` or `q2`. */
export const routingQueues = (options: object = {}, sinks?: (queue: string) => object) => ({
  q1: diskQueue('q1.log', ['core.#', '*.*.important', '*.error.*'], {
    ...options,
    ...(sinks && { sinks: sinks('q1') }),
  }),
  q2: diskQueue('q2.log', ['*.info.*'], { ...options, ...(sinks && { sinks: sinks('q2') }) }),
});

export const fileSource = ({ path }: Input, options: object = {}) => ({
  in: { type: 'file', paths: [path], ...options },
});

/** topiclog on the routing job, or with what `config` changes, timed until it has synced everything and exited. */
export const topiclogOn = (
  input: Input,
  name = 'topiclog',
  config: object = {},
  verify: (dir: string, input: Input) => void = verifyOutputs,
): Contender => ({
  name,
  records: input.records,
  bytes: input.bytes,
  async run(dir) {
    writeConfig(dir, { sources: fileSource(input), queues: routingQueues(), ...config });
    const measured = await topiclog(['run', '--once'], dir).finish();
    verify(dir, input);
    return measured;
  },
});

/** Each makes a contender of its name, and is called only if `--only` wants that. */
export type Variants = Record<string, (name: string) => Contender>;

const interleaved = (title: string, variants: Variants, rounds: number) =>
  compare(
    title,
    { records: 0, rounds },
    Object.entries(variants).map(([name, make]) => make(name)),
  );

/** For inputs too large to lie side by side. */
async function oneByOne(title: string, variants: Variants, rounds: number) {
  const results: Record<string, Result> = {};
  for (const [name, make] of Object.entries(variants)) {
    Object.assign(results, await interleaved(title, { [name]: make }, rounds));
    await cleanUp();
  }
  return results;
}

/** Prints each variant's speed as a share of the routing job's, the slowest first. */
export async function againstRoutingJob(
  title: string,
  variants: Variants,
  target: (name: string) => number | undefined,
  { unit = 'bytes', rounds = 3 }: { unit?: 'bytes' | 'records'; rounds?: number } = {},
) {
  const chosen = Object.entries(variants).filter(([name]) => wanted(`${title}: ${name}`));
  if (chosen.length === 0) return;
  const all: Variants = {
    'the routing job': (name) => topiclogOn(standardInput(), name),
    ...Object.fromEntries(chosen),
  };
  const { 'the routing job': job, ...results } = await (settings.records ? oneByOne : interleaved)(
    title,
    all,
    rounds,
  );
  const speed = unit === 'bytes' ? 'byteRate' : 'rate';
  for (const [name, result] of Object.entries(results).sort(([, a], [, b]) => a[speed] - b[speed])) {
    const atLeast = target(name);
    figure(
      `${title}: ${name}, share of the routing job's speed in ${unit}`,
      result[speed] / job[speed],
      atLeast ? { atLeast } : undefined,
    );
  }
}

// The queue features through the daemon, pino and the library, at 100 records a second and in a burst.
import assert from 'node:assert/strict';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCollector } from './collector.js';
import {
  compare,
  figure,
  newFolder,
  paced,
  type Running,
  scaled,
  startDaemon,
  topiclog,
  wanted,
  writeConfig,
} from './harness.js';
import { ALL, EPOCH, fileSource, type Input, linesOf, repeated, type Shape, writeInput } from './job.js';
import { startApp } from './pino.js';
import { filesOf, numbersIn } from './verify.js';

const RATE = 100;
const WARM_UP_MS = scaled(4000);
const MEASURED_MS = scaled(8000);
const BURST = { distinct: 2000, copies: scaled(100) };

/** Unlike the routing job's: times as text, nested and optional fields, stacks, escapes and other alphabets. */
const checkout: Shape = ({ n, level, system, type, random, text }) =>
  JSON.stringify({
    level,
    time: new Date(EPOCH + n).toISOString(),
    system,
    type,
    n,
    customer: { email: `user${n}@example.net`, city: ['Zürich', '東京', 'São Paulo'][n % 3] },
    ...(random() < 0.4 && { items: Array.from({ length: n % 4 }, (_, sku) => ({ sku, price: random() })) }),
    ...(level === 50 && { err: { stack: `Error: "${text(20)}"${'\n    at pay (shop.js:7:9)'.repeat(8)}` } }),
    msg: text(20 + 120 * random()),
  });

interface Feature {
  options?: object;
  /** An http sink's options, if not the usual disk sink. */
  posts?: object;
  /** How many records the output stands for. */
  count?(output: Buffer[]): number;
  /** Of each distinct record, so many copies arrive at most. */
  keeps?: number;
}

const sumOf = (output: Buffer[], pattern: RegExp) =>
  (Buffer.concat(output).toString().match(pattern) ?? []).reduce((sum, count) => sum + Number(count), 0);

const ALERT = { alert: { count: 1, cooldown: '1d' } };
const FEATURES: Record<string, Feature> = {
  plain: {},
  steps: { options: { steps: [{ rename: { msg: 'message' } }, { mask: ['email'] }] } },
  retain: { options: { retain: { for: '1d' } } },
  dedupe: { options: { dedupe: { for: '1d' } }, keeps: 1 },
  throttle: { options: { throttle: { max: 50, per: '1d', by: ['customer.email'] } }, keeps: 50 },
  alert: { options: ALERT, count: (output) => sumOf(output, /(?<="count":)\d+/g) },
  'alert to Slack': {
    options: ALERT,
    posts: { format: 'slack' },
    count: (output) => sumOf(output, /(?<=count=)\d+/g),
  },
  // Each record that is kept makes a request.
  'dedupe to a body': {
    options: { dedupe: { for: '1d' } },
    posts: { body: { n: '{n}', text: '{system}: {msg}' } },
    keeps: 1,
  },
};

async function prepare(dir: string, feature: Feature, sources?: object) {
  const { options, posts, count = (output) => numbersIn(output).length, keeps = Infinity } = feature;
  const collector = await startCollector({ keep: true });
  const out = posts ? collector.sink(ALL, posts) : { type: 'disk', path: ALL };
  writeConfig(dir, { sources, queues: { all: { bindings: ['#'], ...options, sinks: { out } } } });
  return (distinct: number, copies: number) => {
    const output = posts ? collector.bodies(ALL) : [...filesOf(dir, ALL)];
    collector[Symbol.dispose]();
    assert.equal(count(output), distinct * Math.min(copies, keeps), `the output in ${dir}`);
  };
}

/** `ended` resolves when it has taken all its input and delivered it. */
type Start = (dir: string, input: Input, rate?: number) => Promise<Running & { ended: Promise<unknown> }>;

const inApp =
  (script: string): Start =>
  async (dir, input, rate = 1e9) => {
    const app = startApp(script, dir, input, { setUp: 'topiclog', rate });
    app.child.stdin?.end();
    return { ...app, ended: app.finish() };
  };

const INTERFACES: Record<string, Start> = {
  async daemon(dir, input, rate) {
    const runOnce = () => topiclog(['run', '--once'], dir);
    if (rate === undefined) {
      const running = runOnce();
      return { ...running, ended: running.finish() };
    }
    const [path, lines] = [join(dir, 'in.log'), linesOf(input)];
    writeFileSync(path, '');
    const daemon = await startDaemon(dir);
    const ended = paced(input.records, rate, (from, to) => appendFileSync(path, lines(from, to)), 10)
      .then(() => daemon.stop())
      .then(() => runOnce().finish()); // It sends the summaries that a stopped daemon keeps.
    return { ...daemon, ended };
  },
  pino: inApp('serving.js'),
  library: inApp('publishing.js'),
};

async function steadily(title: string, name: string) {
  const input = writeInput((RATE * (WARM_UP_MS + MEASURED_MS + 2000)) / 1000, checkout);
  const runs = await Promise.all(
    Object.entries(FEATURES).map(async ([feature, settings]) => {
      const dir = newFolder();
      const sources = name === 'daemon' ? { in: { type: 'file', paths: ['in.log'] } } : undefined;
      const verify = await prepare(dir, settings, sources);
      return { feature, verify, running: await INTERFACES[name](dir, input, RATE) };
    }),
  );
  await sleep(WARM_UP_MS);
  const [before, began] = [runs.map(({ running }) => running.usage()), performance.now()];
  await sleep(MEASURED_MS);
  const [after, ms] = [runs.map(({ running }) => running.usage()), performance.now() - began];
  console.log(`\n${title}`);
  for (const [index, { feature, running, verify }] of runs.entries()) {
    await running.ended;
    verify(input.records, 1);
    const { cpuSeconds, residentMiB } = after[index];
    const percent = (100_000 * (cpuSeconds - before[index].cpuSeconds)) / ms;
    figure(`${title}, ${feature}, % of a core (in ${Math.round(residentMiB)} MiB)`, percent);
  }
}

async function inBurst(title: string, name: string) {
  const { distinct, copies } = BURST;
  const input = repeated(writeInput(distinct, checkout), copies, { write: name === 'daemon' });
  const contenders = Object.entries(FEATURES).map(([feature, settings]) => ({
    name: feature,
    async run(dir: string) {
      const verify = await prepare(dir, settings, name === 'daemon' ? fileSource(input) : undefined);
      const running = await INTERFACES[name](dir, input);
      await running.ended;
      const measured = running.measure();
      verify(distinct, copies);
      return measured;
    },
  }));
  const { plain, ...others } = await compare(title, { ...input, rounds: 3 }, contenders);
  for (const [feature, { rate }] of Object.entries(others))
    figure(`${title}, ${feature}, share of plain`, rate / plain.rate);
}

export default async function interfaces() {
  for (const name of Object.keys(INTERFACES)) {
    const [steady, burst] = [`${name} at ${RATE} a second`, `${name} in a burst`];
    if (wanted(steady)) await steadily(steady, name);
    if (wanted(burst)) await inBurst(burst, name);
  }
}

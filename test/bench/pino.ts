// The routing job from inside an app, by pino and by the library. Each is timed from its start to its exit.
import { closeSync, createWriteStream, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCollector } from './collector.js';
import {
  type Contender,
  compare,
  figure,
  growth,
  launch,
  median,
  newFolder,
  ROOT,
  scaled,
  settings,
  wanted,
  writeConfig,
} from './harness.js';
import {
  ALL,
  againstRoutingJob,
  diskQueue,
  type Input,
  repeated,
  routingQueues,
  unsplit,
  writeInput,
} from './job.js';
import { byNumbers, numbersIn, verifyNumbers } from './verify.js';

/** An app goes round and round a few records, which are all that the input's file holds. */
function appInput(records: number, split = true) {
  const few = writeInput(Math.min(records, 1000));
  return repeated(split ? few : unsplit(few), Math.round(records / few.records), { write: false });
}

const appArgs = (script: string, { path, records }: Input, options: object) => [
  join(ROOT, 'test/bench/apps', script),
  JSON.stringify({ path, count: records, ...options }),
];

export function startApp(script: string, dir: string, input: Input, options: object = {}) {
  const app = launch(process.execPath, appArgs(script, input, options), dir, ['pipe', 'pipe']);
  return { ...app, printed: app.child.stdout && text(app.child.stdout) };
}

const microsPerCall = (dir: string, { records }: Input) =>
  (Number(readFileSync(join(dir, 'calls.ms'), 'utf8')) * 1000) / records;

/** `setUp` is one of those in apps/logging.js. `callTimes` gains each run's microseconds for a log call. */
export function logging(setUp: string, records: number) {
  const input = appInput(records, setUp !== 'one sync file');
  const callTimes: number[] = [];
  return {
    name: setUp,
    callTimes,
    async run(dir: string) {
      writeConfig(dir, { queues: routingQueues() });
      const app = startApp('logging.js', dir, input, { setUp });
      const measured = await app.finish();
      callTimes.push(microsPerCall(dir, input));
      if (setUp !== 'no output') byNumbers()(dir, input);
      return measured;
    },
  };
}

export function publishing(name: string, records: number): Contender {
  const input = appInput(records);
  return {
    name,
    records: input.records,
    async run(dir) {
      writeConfig(dir, { queues: routingQueues() });
      const measured = await startApp('publishing.js', dir, input).finish();
      byNumbers()(dir, input);
      return measured;
    },
  };
}

async function setUps(title: string) {
  const records = settings.records ?? scaled(500) * 1000;
  const [syncFile, syncFiles, targets] = [
    'one sync file',
    'multistream to sync files',
    'targets with pipelines',
  ];
  const buffered = ['topiclog, sync: false', 'topiclog as a transport'];
  const contenders = [
    'no output',
    syncFile,
    syncFiles,
    'a purpose-written transport',
    // It keeps 1.5 KB for each record, more than a machine has at ten million.
    ...(records > 2_000_000 ? [] : [targets]),
    'topiclog',
    ...buffered,
  ].map((setUp) => ({ ...logging(setUp, records), rounds: setUp === targets ? 1 : undefined }));
  const results = await compare(title, { records, rounds: 3 }, contenders);
  const call = Object.fromEntries(contenders.map(({ name, callTimes }) => [name, median(callTimes)]));
  for (const [name, micros] of Object.entries(call)) figure(`µs a log call, ${name}`, micros);
  figure('a log call by default, times one to a sync file', call.topiclog / call[syncFile], { atMost: 1 });
  for (const name of buffered) {
    figure(`${name}, times sync files`, results[name].rate / results[syncFiles].rate, { atLeast: 2 });
    if (results[targets])
      figure(`${name}, times targets`, results[name].rate / results[targets].rate, { atLeast: 5 });
  }
}

/** An app whose stdout ends up in the job's one output: directly, or through a pipe that the bench reads. */
function printing(name: string, input: Input, piped: boolean, config?: object) {
  const callTimes: number[] = [];
  return {
    name,
    callTimes,
    async run(dir: string) {
      if (config) writeConfig(dir, config);
      const path = join(dir, ALL);
      const file = openSync(path, 'w');
      const args = appArgs('logging.js', input, { setUp: config ? 'topiclog' : name });
      const app = launch(process.execPath, args, dir, ['ignore', piped ? 'pipe' : file]);
      closeSync(file);
      const copied = app.child.stdout && pipeline(app.child.stdout, createWriteStream(path));
      const measured = await app.finish();
      await copied;
      callTimes.push(microsPerCall(dir, input));
      byNumbers()(dir, input);
      return measured;
    },
  };
}

async function toStdout(title: string, piped: boolean) {
  const input = appInput(settings.records ?? scaled(200) * 1000, false);
  const sinks = { screen: { type: 'console' } };
  const queues = { loud: { bindings: ['*.error.*', '*.warn.*'], sinks }, rest: { sinks } };
  const routed = { queues, unrouted: 'rest' };
  const plain = printing('plain pino', input, piped);
  const syncPino = printing('pino, sync: true', input, piped);
  const ours = printing('topiclog, routed by key', input, piped, routed);
  const all = printing("topiclog, one binding of '#'", input, piped, {
    queues: { all: { bindings: ['#'], sinks } },
  });
  const others = [
    printing('with redact', input, piped, { ...routed, redact: ['password', '*.token'] }),
    printing('with a disk sink too', input, piped, {
      ...routed,
      queues: { ...queues, kept: diskQueue('kept.log', ['*.error.*']) },
    }),
  ];
  const contenders = [plain, syncPino, all, ours, ...others];
  await compare(title, { records: input.records, rounds: 3 }, contenders);
  for (const { name, callTimes } of contenders) figure(`${title}, µs a log call, ${name}`, median(callTimes));
  // By default pino only buffers a line in its call, and a kill loses it. With sync: true it writes, as topiclog does.
  for (const base of [plain, syncPino]) {
    for (const { name, callTimes } of [all, ours])
      figure(`${title}, ${name}, times ${base.name}`, median(callTimes) / median(base.callTimes), {
        atMost: 1.3,
      });
  }
}

async function outage(title: string) {
  const [dir, rate, input] = [newFolder(), 10_000, appInput(scaled(600) * 1000, false)];
  using collector = await startCollector({ keep: true });
  collector.state = 'refusing';
  writeConfig(dir, {
    queues: { all: { bindings: ['#'], sinks: { out: collector.sink(ALL, { retry: { max: '2s' } }) } } },
  });
  const app = startApp('logging.js', dir, input, { setUp: 'topiclog', rate });
  const samples: number[] = [];
  while (samples.length < 40) {
    await sleep((input.records / rate / 40) * 1000);
    samples.push(app.usage().residentMiB);
  }
  collector.state = 'up';
  await app.until(() => collector.output(ALL).bytes >= input.bytes);
  app.child.stdin?.end();
  const { peakMiB = 0 } = await app.finish();
  for (const [name, expected] of input.expected)
    verifyNumbers(name, numbersIn(collector.bodies(name)), expected);
  console.log(
    `\n${title} for ${input.records / rate} s: all ${input.records} records arrived, once and in order`,
  );
  figure(`${title}, the app's peak MiB`, peakMiB);
  figure(`${title}, the app's growth in MiB`, growth(samples), { atMost: 10 });
}

export default async function pino() {
  if (wanted('pino set-ups')) await setUps('pino set-ups');
  if (wanted('stdout as a file')) await toStdout('stdout as a file', false);
  if (wanted('stdout as a pipe')) await toStdout('stdout as a pipe', true);
  const callers = {
    '1,000 callers': (name: string) => publishing(name, settings.records ?? scaled(500) * 1000),
  };
  await againstRoutingJob('publish', callers, () => 0.25, { unit: 'records' });
  if (wanted('collector down')) await outage('collector down');
}

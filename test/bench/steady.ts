// What a day costs: the routing job's lines at a fixed rate, to topiclog and to Fluent Bit at the same time.

import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, writeSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../support/port.js';
import { startCollector } from './collector.js';
import {
  figure,
  launch,
  newFolder,
  paced,
  type Running,
  scaled,
  startDaemon,
  sync,
  waitFor,
  wanted,
  writeConfig,
} from './harness.js';
import { type Input, linesOf, routingQueues, writeInput } from './job.js';
import { fileOutputs, hasFluentBit, httpOutputs, startFluentBit, tailInput } from './peers.js';
import {
  IN_JSON,
  IN_QUOTED_JSON,
  inAnyOrder,
  numbersIn,
  outputsComplete,
  verifyNumbers,
  verifyOutputs,
} from './verify.js';

const WARM_UP_MS = scaled(4000);
const MEASURED_MS = scaled(8000);
/** Syncs are counted afterwards, since tracing slows the process. */
const TRACED_MS = scaled(2000);
const APPEND_EVERY_MS = 2;

const hasStrace = spawnSync('strace', ['-V']).status === 0;
if (!hasStrace) console.log('strace is not on PATH, so syncs are not counted');

interface Job {
  rate: number;
  from: number | 'tcp';
  to: 'files' | 'http';
}
type Collector = Awaited<ReturnType<typeof startCollector>>;

const JOBS: Record<string, Job> = {
  ...Object.fromEntries(
    [100, 1000, 10_000, 50_000].map((rate) => [`${rate} a second`, { rate, from: 1, to: 'files' }]),
  ),
  '10000 a second over 200 files': { rate: 10_000, from: 200, to: 'files' },
  '10000 a second over TCP': { rate: 10_000, from: 'tcp', to: 'files' },
  '10000 a second to HTTP': { rate: 10_000, from: 1, to: 'http' },
};

/** Starts a contender, and gives the function that hands it the lines between two numbers. */
async function start(name: string, { from, to }: Job, input: Input, collector: Collector) {
  const [dir, port, lines] = [newFolder(), await freePort(), linesOf(input)];
  const paths = join(dir, 'in/*.log');
  mkdirSync(join(dir, 'in'));
  const files = Array.from({ length: from === 'tcp' ? 0 : from }, (_, n) =>
    openSync(join(dir, `in/${n}.log`), 'a'),
  );
  let running: Running;
  if (name === 'topiclog') {
    const sinks = to === 'http' ? (queue: string) => ({ out: collector.sink(`${queue}.log`) }) : undefined;
    const source = from === 'tcp' ? { type: 'tcp', listen: port } : { type: 'file', paths };
    writeConfig(dir, { sources: { in: source }, queues: routingQueues({}, sinks) });
    running = await startDaemon(dir);
  } else {
    const tcp = { name: 'tcp', listen: '127.0.0.1', port, format: 'none', tag: 'in' };
    const outputs = to === 'http' ? httpOutputs(collector.port) : fileOutputs(dir);
    running = startFluentBit(dir, from === 'tcp' ? tcp : tailInput(paths), outputs);
    await sleep(1000); // It says nothing when it is ready.
  }
  const socket = from === 'tcp' ? connect({ port, host: '127.0.0.1', noDelay: true }).resume() : undefined;
  if (socket) await once(socket, 'connect');
  return {
    name,
    dir,
    running,
    send(first: number, end: number) {
      if (socket) socket.write(lines(first, end));
      else if (files.length === 1) writeSync(files[0], lines(first, end));
      else for (let n = first; n < end; n++) writeSync(files[n % files.length], lines(n));
    },
    async stop() {
      socket?.destroy();
      for (const file of files) closeSync(file);
      await running.stop('SIGKILL');
    },
  };
}

async function syncsPerSecond({ child }: Running) {
  const strace = launch('strace', ['-f', '-e', 'trace=fsync,fdatasync', '-p', `${child.pid}`], '.');
  await strace.until(() => strace.stderr().includes('attached'));
  const ms = TRACED_MS * 0.8;
  await sleep(ms);
  await strace.stop('SIGINT');
  return ((strace.stderr().match(/sync\(/g)?.length ?? 0) * 1000) / ms;
}

async function steadyJob(title: string, job: Job) {
  const input = writeInput((job.rate * (WARM_UP_MS + MEASURED_MS + TRACED_MS)) / 1000);
  using ours = await startCollector({ keep: true });
  using theirs = await startCollector({ keep: true });
  const contenders = [{ ...(await start('topiclog', job, input, ours)), collector: ours, mark: IN_JSON }];
  if (hasFluentBit)
    contenders.push({
      ...(await start('fluent-bit', job, input, theirs)),
      collector: theirs,
      mark: IN_QUOTED_JSON,
    });
  await sync();

  const sending = paced(
    input.records,
    job.rate,
    (first, end) => {
      for (const { send } of contenders) send(first, end);
    },
    APPEND_EVERY_MS,
  );
  await sleep(WARM_UP_MS);
  const [before, began] = [contenders.map(({ running }) => running.usage()), performance.now()];
  await sleep(MEASURED_MS);
  const seconds = (performance.now() - began) / 1000;
  const [topiclog, fluentBit] = contenders.map(({ running }, index) => {
    const { cpuSeconds, residentMiB, bytesWritten } = running.usage();
    const percent = (100 * (cpuSeconds - before[index].cpuSeconds)) / seconds;
    return { percent, residentMiB, written: bytesWritten - before[index].bytesWritten };
  });
  const syncs = hasStrace ? await syncsPerSecond(contenders[0].running) : undefined;
  await sending;

  for (const { dir, collector, mark, stop } of contenders) {
    if (job.to === 'files') {
      await waitFor(() => outputsComplete(dir, input), { limitMs: 30_000 });
      (job.from === 200 ? inAnyOrder : verifyOutputs)(dir, input);
    }
    for (const [output, expected] of job.to === 'http' ? input.expected : []) {
      const arrived = () => numbersIn(collector.bodies(output), mark);
      await waitFor(() => arrived().length >= expected.records, { everyMs: 300, limitMs: 30_000 });
      verifyNumbers(output, arrived(), expected, false);
    }
    await stop();
  }

  console.log(`\n${title}`);
  figure(`${title}, % of a core`, topiclog.percent);
  if (fluentBit) {
    figure(`${title}, Fluent Bit's % of a core`, fluentBit.percent);
    figure(`${title}, times Fluent Bit's CPU`, topiclog.percent / fluentBit.percent, { atMost: 1 });
    figure(`${title}, Fluent Bit's MiB`, fluentBit.residentMiB);
  }
  figure(`${title}, MiB`, topiclog.residentMiB, { atMost: 70 });
  if (syncs !== undefined) figure(`${title}, syncs a second`, syncs);
  const bytesIn = (input.bytes / input.records) * job.rate * seconds;
  figure(`${title}, bytes written for each byte in`, topiclog.written / bytesIn);
}

export default async function steady() {
  for (const [name, job] of Object.entries(JOBS))
    if (wanted(`steady, ${name}`)) await steadyJob(`steady, ${name}`, job);
}

// How long a record takes: in a steady flow, after a silence, and for a sender that waits for its answer.

import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'undici';
import { freePort } from '../support/port.js';
import { figure, newFolder, paced, scaled, startDaemon, sync, wanted, writeConfig } from './harness.js';
import { ALL, diskQueue, linesOf, unsplit, writeInput } from './job.js';
import { inAnyOrder, sizeOf, verifyOutputs } from './verify.js';

/** A daemon that follows a file and listens for HTTP. */
async function setUp(records: number) {
  const [dir, port, input] = [newFolder(), await freePort(), unsplit(writeInput(records))];
  const path = join(dir, 'in.log');
  writeFileSync(path, '');
  const sources = { file: { type: 'file', paths: [path] }, web: { type: 'http', listen: port } };
  writeConfig(dir, { sources, queues: { all: diskQueue(ALL, ['#']) } });
  const daemon = await startDaemon(dir);
  await sync();
  return { dir, port, path, input, daemon, lines: linesOf(input) };
}

function report(title: string, delays: number[], atMost: number) {
  delays.sort((a, b) => a - b);
  console.log(`\n${title}`);
  figure(`${title}, median ms`, delays[delays.length >> 1]);
  figure(`${title}, p99 ms`, delays[Math.floor(delays.length * 0.99)], { atMost });
}

/** From each append until the sink's file is seen to hold it, which is looked at every millisecond. */
async function appended(title: string, rate: number, seconds: number, atMost: number) {
  const { dir, path, input, daemon, lines } = await setUp(scaled(rate * seconds));
  const waiting: { at: number; end: number; records: number }[] = [];
  const delays: number[] = [];
  const watch = setInterval(() => {
    const size = sizeOf(join(dir, ALL));
    while (waiting[0]?.end <= size) {
      const [{ at, records }] = waiting.splice(0, 1);
      delays.push(...Array(records).fill(performance.now() - at));
    }
  }, 1);
  await paced(input.records, rate, (from, to) => {
    waiting.push({ at: performance.now(), end: lines(0, to).length, records: to - from });
    appendFileSync(path, lines(from, to));
  });
  await daemon.until(() => waiting.length === 0);
  clearInterval(watch);
  await daemon.stop();
  verifyOutputs(dir, input);
  report(title, delays, atMost);
}

/** One record a request, while a file flows steadily beside it. */
async function acknowledged(title: string) {
  const [requests, rate] = [scaled(200), 1000];
  const { dir, port, path, input, daemon, lines } = await setUp(requests + scaled(3 * rate));
  const flowing = paced(input.records - requests, rate, (from, to) =>
    appendFileSync(path, lines(requests + from, requests + to)),
  );
  const client = new Client(`http://127.0.0.1:${port}`);
  const delays: number[] = [];
  for (let n = 0; n < requests; n++, await sleep(10)) {
    const began = performance.now();
    const { statusCode } = await client.request({ method: 'POST', path: '/logs', body: lines(n) });
    if (statusCode !== 204) throw new Error(`the http source answered ${statusCode}`);
    delays.push(performance.now() - began);
  }
  await Promise.all([flowing, client.close()]);
  await daemon.until(() => sizeOf(join(dir, ALL)) === input.bytes);
  await daemon.stop();
  inAnyOrder(dir, input);
  report(title, delays, 20);
}

const CASES: Record<string, (title: string) => Promise<void>> = {
  'append to sink, at 10,000 a second': (title) => appended(title, 10_000, 5, 250),
  'append to sink, at 100 a second': (title) => appended(title, 100, 5, 250),
  'append to sink, a line a second': (title) => appended(title, 1, 10, 20),
  'an HTTP sender that waits': acknowledged,
};

export default async function latency() {
  for (const [title, run] of Object.entries(CASES)) if (wanted(title)) await run(title);
}

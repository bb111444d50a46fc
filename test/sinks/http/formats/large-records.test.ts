// Records of nearly `maxRecord`, in the shapes that cost most, pass every format in a small heap.
import { expect, test } from 'vitest';
import { startServer } from '../../../support/collector.js';
import { runCli, scratch } from '../../../support/index.js';

const SIZE = 16 * 1024 * 1024 - 1024;
const filled = (unit: string, size = SIZE) => unit.repeat(Math.floor(size / unit.length));
const fields = (count: number, name: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => `"${name(n)}":0`).join(',');

const SHAPES = [
  `{${fields(1_200_000, (n) => `f${n}`)}}`,
  `{"a":{${fields(1_200_000, (n) => `f${n}`)}}}`,
  `{"a":[${filled('0,')}0]}`,
  `{"a":${filled('[', SIZE / 2)}${filled(']', SIZE / 2)}}`,
  `{"msg":"${filled('x')}"}`,
  `{"msg":"${filled('\\"')}"}`,
  `{"msg":"${filled('\xff')}"}`,
  `{"${filled('k')}":1}`,
  `{${fields(19_000, (n) => `${n}${'k'.repeat(860)}`)}}`,
];
const input = Buffer.from(`${[...SHAPES, '{"msg":"after"}'].join('\n')}\n`, 'latin1');

/** How many of the shapes each format gives up on. */
const DEAD = { ndjson: 0, json: 0, loki: 0, splunk: 0, elasticsearch: 1, otlp: 1, datadog: SHAPES.length };

test('each is delivered or a dead letter, with all formats in one heap of 256 MiB', async () => {
  let largest = 0;
  const url = await startServer((request, response) => {
    largest = Math.max(largest, Number(request.headers['content-length']));
    request.resume().on('end', () => response.end('{"errors":false}'));
  });
  const sinks = Object.fromEntries(
    Object.keys(DEAD).map((format) => [format, { type: 'http', url, format }]),
  );
  const config = { queues: { all: { bindings: ['#'], sinks } } };
  const cwd = scratch({ 'topiclog.yaml': JSON.stringify(config), 'in.log': input });
  const env = { NODE_OPTIONS: '--max-old-space-size=256' };
  expect(await runCli(['run', '--once', 'in.log'], { cwd, env })).toMatchObject({ code: 0 });
  const status = JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
  for (const [format, dead] of Object.entries(DEAD))
    expect(status.sinks[`all/${format}`], format).toMatchObject({
      delivered: SHAPES.length + 1 - dead,
      dead,
    });
  // A byte that is not UTF-8 becomes three.
  expect(largest).toBeLessThan(3.1 * SIZE);
}, 120_000);

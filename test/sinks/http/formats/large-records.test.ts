// Records of nearly `maxRecord`, in the shapes that cost most, pass every format in a small heap.
import { expect, test } from 'vitest';
import { startServer } from '../../../support/collector.js';
import { pipelineTo } from './pipeline.js';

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

test.each([
  ['ndjson', 0],
  ['json', 0],
  ['loki', 0],
  ['splunk', 0],
  ['elasticsearch', 1],
  ['otlp', 1],
  ['datadog', SHAPES.length],
])('%s delivers all but %i', async (format, dead) => {
  let largest = 0;
  const url = await startServer((request, response) => {
    largest = Math.max(largest, Number(request.headers['content-length']));
    request.resume().on('end', () => response.end('{"errors":false}'));
  });
  const { run, status } = pipelineTo(url, { format });
  await run({ 'in.log': input }, { NODE_OPTIONS: '--max-old-space-size=256' });
  expect(await status()).toMatchObject({ delivered: SHAPES.length + 1 - dead, dead, backlog: 0 });
  expect(largest).toBeLessThan(3.1 * SIZE);
});

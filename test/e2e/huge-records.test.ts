// Records near maxRecord, in the shapes that cost most to read, under a heap as small as a container's.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, RECORD_SCALE, runCli, SMALL_HEAP, scratch } from '../support/index.js';

const SIZE = 15_000_000 * RECORD_SCALE;
const fill = (piece: string) => piece.repeat(Math.floor(SIZE / piece.length));
const SHAPES: Record<string, () => string> = {
  'nested arrays': () => `{"a":${'['.repeat(SIZE / 2)}${']'.repeat(SIZE / 2)}}`,
  'a message of short lines': () => `{"msg":"${fill('a\\n')}"}`,
  'characters that act on a terminal': () =>
    `{"msg":"${'\x7f'.repeat(SIZE / 2)}","b":"${'\\b\\n'.repeat(SIZE / 8)}"}`,
  'one field, repeated': () => `{${fill('"app":0,')}"logKey":0}`,
  'many fields': () => `{${Array.from({ length: 1_200_000 * RECORD_SCALE }, (_, n) => `"f${n}":0`)}}`,
  'secrets in an array': () => `{"cards":[${fill('0,')}0]}`,
  'control characters in text': () => fill('\x01'),
};
const config = (source: string, format: string) => `
redact: ['cards[*]']
sources: { in: { type: file, paths: [in.log], ${source} } }
queues:
  all:
    bindings: '#'
    sinks:
      file: { type: disk, path: out.log, includeKey: true }
      screen: { type: console, format: ${format} }`;

async function deliver(line: string, source = '', format = 'pretty') {
  const cwd = scratch({ 'topiclog.yaml': config(source, format), 'in.log': `${line}\n{"last":1}\n` });
  const { code, stdout } = await runCli(['run', '--once'], {
    cwd,
    env: SMALL_HEAP,
  });
  expect(code).toBe(0);
  expect(stdout.slice(-12)).toMatch(format === 'pretty' ? /last=1\n$/ : /"last":1\}\n$/);
  if (line.includes('"f299999"')) expect(stdout.includes('"f299999"')).toBe(true);
  expect(linesOf(cwd, 'out.log')).toHaveLength(2);
  expect(statSync(join(cwd, 'out.log')).size).toBeGreaterThan(line.length);
}

test.each(Object.keys(SHAPES))('%s reach the disk and the console', (name) => deliver(SHAPES[name]()));

test.each([
  ['format: docker', SHAPES['nested arrays']],
  ['format: logfmt', () => `a=1${fill(' b')}`],
  ['format: cri', () => `2026-03-04T05:06:07Z stdout F ${fill('\x01')}`],
  ["multiline: { start: '^x' }", () => `x${fill('\n\x01')}`],
])('so does the worst for %s', (source, line) => deliver(line(), source, 'json'));

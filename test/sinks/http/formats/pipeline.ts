// The real command, with one HTTP sink.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ndjson, runCli, scratch } from '../../../support/index.js';

export function pipelineTo(url: string, options: object, settings: object = {}) {
  const sink = { type: 'http', url, retry: { min: '10ms', max: '50ms' }, ...options };
  const config = { ...settings, queues: { all: { bindings: ['#'], sinks: { out: sink } } } };
  const cwd = scratch({ 'topiclog.yaml': JSON.stringify(config) });
  return {
    /** Writes these files and delivers them. */
    async run(files: Record<string, unknown[]>) {
      for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), ndjson(content));
      const { code, stderr } = await runCli(['run', '--once', ...Object.keys(files)], { cwd });
      expect(code, stderr.slice(0, 2000)).toBe(0);
    },
    status: async () => JSON.parse((await runCli(['status', '--json'], { cwd })).stdout).sinks['all/out'],
    /** The `n` of each dead letter, in rising order. */
    async dead() {
      const { stdout } = await runCli(['dead', 'list', '--json'], { cwd });
      return sorted(Array.from(stdout.matchAll(/"n":(\d+)/g), ([, n]) => Number(n)));
    },
  };
}

export const sorted = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

export const range = (count: number, first = 0) => Array.from({ length: count }, (_, index) => first + index);

/** The numbers below `count` that are not among `stored`. */
export function lacking(count: number, stored: number[]) {
  const has = new Set(stored);
  return range(count).filter((n) => !has.has(n));
}

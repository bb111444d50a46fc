// Runs the real Jest, in one process, on the tests in an app's folder.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, startProcess, textOf } from '../support/index.js';

const PROBE = `
let [threads, mostThreads] = [0, 0];
process.on('worker', (worker) => {
  mostThreads = Math.max(mostThreads, ++threads);
  worker.on('exit', () => threads--);
});
process.on('exit', () => {
  const peakMiB = process.resourceUsage().maxRSS / 1024;
  gc();
  gc();
  const usage = { mostThreads, peakMiB, contexts: require('node:v8').getHeapStatistics().number_of_native_contexts };
  require('node:fs').writeFileSync('usage.json', JSON.stringify(usage));
});`;

/** It expects every test to pass, and Jest to end by itself. */
export async function runJest(cwd: string, ...flags: string[]) {
  // Jest would follow a link to this checkout, and compile what it finds there as the app's own code.
  const installed = join(cwd, 'node_modules/topiclog');
  rmSync(installed, { recursive: true });
  for (const name of ['package.json', 'dist'])
    cpSync(join(ROOT, name), join(installed, name), { recursive: true });
  writeFileSync(
    join(cwd, 'package.json'),
    '{ "jest": { "cacheDirectory": "<rootDir>/node_modules/.cache" } }',
  );
  writeFileSync(join(cwd, 'probe.cjs'), PROBE);
  const args = [
    '--expose-gc',
    '--require',
    './probe.cjs',
    join(ROOT, 'node_modules/jest/bin/jest.js'),
    '-i',
    '--no-watchman',
    ...flags,
  ];
  const { code, stdout, stderr } = await startProcess(process.execPath, args, {
    cwd,
    env: { NODE_ENV: 'test' },
  }).exited;
  expect(code, stderr).toBe(0);
  expect(stderr).not.toMatch(/did not exit|torn down|open handle|Warning|topiclog:/);
  return { stdout, stderr, ...JSON.parse(textOf(cwd, 'usage.json')) };
}

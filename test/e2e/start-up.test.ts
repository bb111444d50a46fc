import { expect, test } from 'vitest';
import { BIN, scratch, startProcess } from '../support/index.js';

test('the Node that built the command takes its bytecode', async () => {
  const cwd = scratch({
    'probe.cjs': `console.log(require(${JSON.stringify(BIN)}).cachedDataRejected);`,
  });
  const { stdout } = await startProcess(process.execPath, ['probe.cjs', '--version'], { cwd }).exited;
  expect(stdout.split('\n')).toContain('false');
});

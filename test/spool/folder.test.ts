import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TO_FILE } from '../support/apps.js';
import { BIN, runCli, scratch, startProcess, textOf } from '../support/index.js';

test('a spool that the disk has no room to make is named, and is made whole later', async () => {
  const cwd = scratch({ 'topiclog.yaml': TO_FILE });
  const noRoom = ['-c', 'ulimit -f 0; exec "$0" "$1" run --once', process.execPath, BIN];
  expect(await startProcess('sh', noRoom, { cwd }).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`cannot use the spool in ${join(cwd, 'spool')}: EFBIG`),
  });
  expect(await runCli(['run', '--once'], { cwd })).toMatchObject({ code: 0 });
  expect(textOf(cwd, 'spool/.gitignore')).toBe('*\n');
});

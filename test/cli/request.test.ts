import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ask } from '../../src/cli/request.js';
import { TO_FILE } from '../support/apps.js';
import { scratch, startDaemon } from '../support/index.js';

const MEMBER = 61_002;

// Only root can act as another user.
test.runIf(process.getuid?.() === 0).each([true, false])(
  'a member of spool.group is told whose command it is (running: %s)',
  async (running) => {
    const cwd = scratch({
      'topiclog.yaml': TO_FILE.replace('dir: spool', `dir: spool, group: ${process.getgid?.()}`),
    });
    chmodSync(cwd, 0o755);
    const daemon = await startDaemon({ cwd });
    if (!running) await daemon.stop();
    process.seteuid?.(MEMBER);
    const answer = ask({ config: join(cwd, 'topiclog.yaml') }, 'status').finally(() => process.seteuid?.(0));
    await expect(answer).rejects.toThrow(`run it as the spool's owner`);
  },
);

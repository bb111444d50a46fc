import { join } from 'node:path';
import { soleAnswer } from '../../src/host/owner/client.js';
import { askOwner } from '../../src/host/owner/control-client.js';
import type { Status } from '../../src/pipeline/status.js';

/** Starts no process, so it is cheap to poll. It rejects while the spool has no owner. */
export async function ownerStatus({ cwd }: { cwd: string }) {
  const answers = await askOwner(join(cwd, 'spool'), 'status', []);
  return (await soleAnswer(answers as AsyncIterable<unknown>)) as Status;
}

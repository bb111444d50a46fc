// A killed app leaves its last records in its inbox, and those are the ones that a search is most likely after.
import type { Config } from '../config/schema.js';
import { currentOwner } from '../host/owner/owner-info.js';
import { inboxFolder } from '../spool/folder.js';
import { INBOX, listInbox } from '../spool/inbox/files.js';
import { inboxStatus } from '../spool/inbox/status.js';
import { realDisk } from '../support/disk.js';
import { Reporter } from '../support/reporter.js';
import { formatSize } from '../support/units.js';
import { report } from './output.js';

async function waitingBytes({ spool: options }: Config): Promise<number> {
  // An owner takes them in within a moment.
  if (listInbox(inboxFolder(options.dir)).length === 0 || currentOwner(options.dir)) return 0;
  const { Spool } = await import('../spool/spool.js');
  const { ledger } = await Spool.inspect(options, realDisk, new Reporter(() => {}));
  return inboxStatus(options.dir, ledger.checkpoints.get(INBOX)).bytes;
}

export async function warnOfInboxes(config: Config): Promise<void> {
  if (!Object.values(config.queues).some(({ retain }) => retain)) return;
  // If the spool cannot be read, the search says why.
  const bytes = await waitingBytes(config).catch(() => 0);
  if (bytes === 0) return;
  report.say(
    `left out ${formatSize(bytes)} of records that still wait in apps' inboxes, since nothing is running; "topiclog run --once" takes them in`,
  );
}

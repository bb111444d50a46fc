// What waits in a spool's inboxes, whether or not anything is running.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { inboxFolder } from '../folder.js';
import { listInbox, OVERFLOWED, readHeader } from './files.js';
import { unpackedSize } from './packing.js';

export interface InboxStatus {
  /** The files that hold records which are not in the spool yet, and the size of those records. */
  files: number;
  bytes: number;
  /** Records that apps wrote to stderr because the inbox could not take them. */
  overflowed: number;
}

/** `checkpoints` are those of the inbox source. */
export function inboxStatus(dir: string, checkpoints: ReadonlyMap<string, unknown> = new Map()): InboxStatus {
  const status = { files: 0, bytes: 0, overflowed: Number(checkpoints.get(OVERFLOWED) ?? 0) };
  for (const { name } of listInbox(inboxFolder(dir))) {
    const path = join(inboxFolder(dir), name);
    try {
      const header = checkpoints.has(name) ? undefined : readHeader(path);
      const unread =
        unpackedSize(path, statSync(path).size) - Number(header?.length ?? checkpoints.get(name));
      status.overflowed += header?.overflowed ?? 0;
      if (unread > 0) status.files++;
      status.bytes += Math.max(0, unread);
    } catch {
      // It has just been removed, or the source reports why it cannot be read.
    }
  }
  return status;
}

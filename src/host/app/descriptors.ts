// Output that needs no event loop: an app may be exiting, and its worker's process.stderr goes through the app.
import { writeAllSync } from '../../support/disk.js';
import { Reporter } from '../../support/reporter.js';
import { errorCode } from '../../support/text.js';

/** A reader that takes nothing for this long is not waited for again until it has caught up. */
const PATIENCE_MS = 1000;

const neverSet = new Int32Array(new SharedArrayBuffer(4));
const stalled = new Set<number>();

/** It never throws: what cannot be written here has nowhere left to go. */
export function writeNow(descriptor: 1 | 2, bytes: Buffer): void {
  for (let start = 0, waitedMs = 0; ; waitedMs++) {
    const { end, error } = writeAllSync(descriptor, bytes, { start });
    if (end > start) {
      [start, waitedMs] = [end, 0];
      stalled.delete(descriptor);
    }
    if (waitedMs >= PATIENCE_MS && error) stalled.add(descriptor);
    if (!error || errorCode(error) !== 'EAGAIN' || stalled.has(descriptor)) return;
    Atomics.wait(neverSet, 0, 0, 1);
  }
}

export const report = new Reporter((line) => writeNow(2, Buffer.from(line)));

// Writes lines to standard output or error, from any thread, without ever waiting inside a system call on a reader.
// process.stdout will not do: in a worker it goes through the main thread, which may be blocked. Nor will
// fs.write: on a stalled pipe it holds a thread that file work needs, and the process then cannot exit.
import { closeSync, fstatSync, write } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { NEWLINE } from '../../src/json/ascii.js';
import { writeAll, writeAllSync } from '../../src/support/disk.js';
import { errorCode } from '../../src/support/text.js';
import { Mutex, sleep } from '../../src/support/wait.js';
import { atomicEnd, identityOf, openNonBlocking, type StandardFd } from './descriptor.js';

/** A reader that keeps up makes room sooner than the shortest timer fires. */
const EAGER_TRIES = 20;
const MAX_PAUSE_MS = 50;

const writeToFile = promisify(write);

/** What all writers to one pipe, terminal or file share, even through different descriptors. */
interface Destination {
  mutex: Mutex;
  /** The rest of a line that an abort cut short. It goes first, so that nothing is glued to half a line. */
  unfinished: Buffer;
}

const destinations = new Map<string, Destination>();

/** The writer takes whole lines. It gives up, and rejects, if `signal` aborts before the reader has room. */
export function writerTo(standardFd: StandardFd): (lines: Buffer, signal: AbortSignal) => Promise<void> {
  const stats = fstatSync(standardFd);
  const identity = identityOf(stats);
  const destination = destinations.get(identity) ?? { mutex: new Mutex(), unfinished: Buffer.alloc(0) };
  destinations.set(identity, destination);

  async function writeLines(fd: number, lines: Buffer, signal: AbortSignal): Promise<void> {
    let done = 0;
    const write = async (rest: Uint8Array): Promise<number> => {
      const { bytesWritten } = await writeToFile(fd, rest);
      done += bytesWritten;
      return bytesWritten;
    };
    try {
      if (stats.isFile()) return await writeAll({ write }, lines, null);
      for (let refusals = 0; ; ) {
        const { end, error } = writeAllSync(fd, lines, {
          start: done,
          endOfWrite: (at) => atomicEnd(lines, at),
        });
        refusals = end > done ? 1 : refusals + 1;
        done = end;
        if (!error) return;
        if (errorCode(error) !== 'EAGAIN') throw error;
        await (refusals <= EAGER_TRIES
          ? nextTurn()
          : sleep(Math.min(refusals - EAGER_TRIES, MAX_PAUSE_MS), signal));
        signal.throwIfAborted();
      }
    } finally {
      if (done > 0)
        destination.unfinished = Buffer.from(lines.subarray(done, lines.indexOf(NEWLINE, done - 1) + 1));
    }
  }

  return (lines, signal) =>
    destination.mutex.run(async () => {
      signal.throwIfAborted();
      // For each batch, because any process that shares the descriptor can make it block again.
      const fd = openNonBlocking(standardFd, stats);
      try {
        await writeLines(fd, destination.unfinished, signal);
        await writeLines(fd, lines, signal);
      } finally {
        if (fd !== standardFd) closeSync(fd);
      }
    });
}

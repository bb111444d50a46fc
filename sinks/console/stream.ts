// Writes lines to standard output or error, from any thread, without ever waiting inside a system call on a reader.
// process.stdout will not do: in a worker it goes through the main thread, which may be blocked. Nor will
// fs.write: on a stalled pipe it holds a thread that file work needs, and the process then cannot exit.
import { closeSync, constants, fstatSync, openSync, type Stats, write } from 'node:fs';
import { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { NEWLINE } from '../../src/json/ascii.js';
import { writeAll, writeAllSync } from '../../src/support/disk.js';
import { errorCode } from '../../src/support/text.js';
import { Mutex, sleep } from '../../src/support/wait.js';

/** A pipe takes this much whole or not at all, so no other writer's output can land inside such a piece. */
const ATOMIC_BYTES = 4096;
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
export function writerTo(standardFd: 1 | 2): (lines: Buffer, signal: AbortSignal) => Promise<void> {
  const stats = fstatSync(standardFd);
  const identity = `${stats.dev}:${stats.ino}`;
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
      const fd = stats.isFile() ? standardFd : openNonBlocking(standardFd, stats);
      try {
        await writeLines(fd, destination.unfinished, signal);
        await writeLines(fd, lines, signal);
      } finally {
        if (fd !== standardFd) closeSync(fd);
      }
    });
}

/** Done for each batch, because any process that shares the descriptor can make it block again. */
function openNonBlocking(fd: number, stats: Stats): number {
  try {
    // Linux opens the pipe or terminal anew, with flags that are ours alone.
    return openSync(`/proc/self/fd/${fd}`, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  } catch {
    if (stats.isFIFO() || stats.isSocket()) unblock(fd);
    return fd;
  }
}

/** Wrapping a descriptor makes it non-blocking, and descriptors 1 and 2 outlive their wrapper. */
function unblock(fd: number): void {
  try {
    new Socket({ fd, readable: false }).destroy();
  } catch (error) {
    // process.stdout is waiting on it, so it is non-blocking already.
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}

/** The end of the next few whole lines, or of one long one. */
function atomicEnd(lines: Buffer, start: number): number {
  const lastFitting = lines.lastIndexOf(NEWLINE, start + ATOMIC_BYTES - 1);
  return (lastFitting >= start ? lastFitting : lines.indexOf(NEWLINE, start)) + 1;
}

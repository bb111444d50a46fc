// What both ways of writing to standard output or error need to know of a descriptor.
import { constants, openSync, type Stats } from 'node:fs';
import { NEWLINE } from '../../src/json/ascii.js';
import { errorCode } from '../../src/support/text.js';

/** A pipe takes this much whole or not at all, so no other writer's output can land inside such a piece. */
export const ATOMIC_BYTES = 4096;

export type StandardFd = 1 | 2;

export const STANDARD_FDS = { stdout: 1, stderr: 2 } as const;

/** The same for all descriptors of one pipe, terminal or file. */
export const identityOf = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

/** Whether the reader is gone. A terminal that has hung up answers EIO; from a file, that is a fault to retry. */
export const isClosed = (error: unknown, terminal: boolean): boolean =>
  ['EPIPE', 'ECONNRESET', 'EBADF', ...(terminal ? ['EIO'] : [])].includes(errorCode(error) ?? '');

/** Gives `fd` itself where it cannot be opened anew. */
export function openNonBlocking(fd: StandardFd, stats: Stats): number {
  if (stats.isFile()) return fd;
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
    new (process.getBuiltinModule('node:net').Socket)({ fd, readable: false }).destroy();
  } catch (error) {
    // process.stdout is waiting on it, so it is non-blocking already. A datagram socket cannot be wrapped.
    if (!['EEXIST', 'ERR_INVALID_FD_TYPE'].includes(errorCode(error) ?? '')) throw error;
  }
}

/** The end of the next few whole lines, or of one long one. */
export function atomicEnd(lines: Buffer, start: number): number {
  if (lines.length - start <= ATOMIC_BYTES) return lines.length;
  const lastFitting = lines.lastIndexOf(NEWLINE, start + ATOMIC_BYTES - 1);
  return (lastFitting >= start ? lastFitting : lines.indexOf(NEWLINE, start)) + 1 || lines.length;
}

// An app's standard output and error. They need no event loop: the app may be exiting, and a worker's
// process.stderr goes through the app.
import { STANDARD_FDS, type StandardFd } from '../../../sinks/console/descriptor.js';
import { directOutput, type Output } from '../../../sinks/console/direct.js';
import { Reporter } from '../../support/reporter.js';

const redirected = new Map<string, Output | undefined>();

/** It never throws: what cannot be written here has nowhere left to go. */
export const writeNow = (fd: StandardFd, bytes: Buffer): void => directOutput(fd, report).write(bytes);

export const report: Reporter = new Reporter((line) => writeNow(2, Buffer.from(line)));

/** Where the app's own console sinks write. The end waits `drainMs` for a reader that has stopped. */
export function consoleOutput(name: keyof typeof STANDARD_FDS, drainMs: number): Output {
  if (!redirected.has(name)) redirected.set(name, throughStream(process[name]));
  const stream = redirected.get(name);
  if (stream) return stream;
  const direct = directOutput(STANDARD_FDS[name], report);
  direct.drainMs = Math.max(direct.drainMs, drainMs);
  return direct;
}

/**
 * PM2's cluster mode collects a worker's output by replacing the stream's `write`. As in pino, only what was replaced
 * before the first logger counts: a later replacement may well lead back to the logger.
 */
function throughStream(stream: NodeJS.WriteStream): Output | undefined {
  const { write } = stream;
  if (write === Object.getPrototypeOf(stream).write) return undefined;
  const output = {
    terminal: stream.isTTY === true,
    closed: false,
    write(lines: string | Buffer): void {
      // PM2 can put a time before each write.
      for (const line of lines.toString().split(/(?<=\n)/)) if (!output.closed) write.call(stream, line);
    },
  };
  stream.on('error', () => Object.assign(output, { closed: true }));
  return output;
}

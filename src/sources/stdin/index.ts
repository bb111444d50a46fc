import { constants, createReadStream, fstatSync, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { isatty } from 'node:tty';
import { describeError } from '../../support/text.js';
import { formatSize, KiB } from '../../support/units.js';
import { within } from '../../support/wait.js';
import { createFramer } from '../framing/index.js';
import type { Source, SourceContext } from '../source.js';
import { StreamFeed } from '../stream-feed.js';
import type { StdinSourceOptions } from './options.js';

/** Ctrl-C reaches the app at the other end of the pipe too, and it may log as it shuts down. */
const STOP_GRACE_MS = 2000;

export default async function startStdin(
  options: StdinSourceOptions,
  context: SourceContext,
): Promise<Source> {
  const { report } = context;
  const { pipe } = options;
  const origin = pipe ?? 'stdin';
  // A named pipe may have no writer yet, and a blocking open would wait for one.
  const fd = pipe ? openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK) : 0;
  const stats = fstatSync(fd);
  // process.stdin would read a file in small steps, and pass a folder off as empty.
  const file =
    stats.isFile() || stats.isDirectory()
      ? createReadStream('', { fd, autoClose: false, highWaterMark: 512 * KiB })
      : undefined;
  const terminal = isatty(fd);
  if (terminal) report.say('reading lines from the terminal; Ctrl-D ends them');

  const framer = createFramer(options, { origin }, report);
  const stream = file ?? (pipe ? new Socket({ fd, writable: false }) : process.stdin);
  if (stream.destroyed && !stream.readableEnded)
    throw new Error('a failed reload has closed stdin, so reading it needs a restart');
  const feed = new StreamFeed(stream, framer, context);
  const ended = feed.closed.then((error) => {
    if (error) report.say(`cannot read ${origin}: ${describeError(error)}`);
    return !error && !(context.once && feed.hasRefused);
  });

  if (!file) return { ended, stop: () => feed.finish(within(terminal ? 0 : STOP_GRACE_MS, feed.closed)) };
  return {
    ended,
    progress: () => ({ done: file.bytesRead, total: stats.size }),
    async stop() {
      feed.abandon(); // It hands over what it has gathered, which changes what the framer holds.
      const unread = stats.size - file.bytesRead + file.readableLength + framer.held;
      if (!file.readableEnded && !file.errored && unread > 0) {
        report.say(`stopped with ${formatSize(unread)} of stdin unread`);
      }
    },
  };
}

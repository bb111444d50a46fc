import { isatty } from 'node:tty';
import type { Outcome, SinkFactory } from '../../src/sink.js';
import { errorCode } from '../../src/support/text.js';
import { KiB } from '../../src/support/units.js';
import type { ConsoleSinkOptions } from './options.js';
import { createPrinter } from './printer.js';
import { writerTo } from './stream.js';

const createConsoleSink: SinkFactory<ConsoleSinkOptions> = (options, { keyWords, levels }) => {
  const fd = options.stream === 'stdout' ? 1 : 2;
  const terminal = isatty(fd);
  const write = writerTo(fd);
  const print = createPrinter({ format: options.format, terminal, keyWords, levels });
  // A terminal that has hung up answers EIO; from a file, that is a fault to retry.
  const closedCodes = ['EPIPE', 'ECONNRESET', ...(terminal ? ['EIO'] : [])];
  return {
    // Small batches let a slow reader's progress show, and keep short what is repeated after a stop.
    limits: { bytes: 256 * KiB },
    async deliver(batch, signal): Promise<Outcome> {
      try {
        await write(print(batch), signal);
        return { kind: 'delivered' };
      } catch (error) {
        if (!closedCodes.includes(errorCode(error) ?? '')) throw error;
        return { kind: 'ended', reason: `${options.stream} was closed` };
      }
    },
  };
};

export default createConsoleSink;

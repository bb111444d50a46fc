import { isatty } from 'node:tty';
import type { Outcome, SinkFactory } from '../../src/sink.js';
import { KiB } from '../../src/support/units.js';
import { isClosed, STANDARD_FDS } from './descriptor.js';
import type { ConsoleSinkOptions } from './options.js';
import { createPrinter } from './printer.js';
import { writerTo } from './stream.js';

const createConsoleSink: SinkFactory<ConsoleSinkOptions> = (options, { keyWords, levels }) => {
  const fd = STANDARD_FDS[options.stream];
  const terminal = isatty(fd);
  const write = writerTo(fd);
  const print = createPrinter({ format: options.format, terminal, keyWords, levels });
  return {
    // Small batches let a slow reader's progress show, and keep short what is repeated after a stop.
    limits: { bytes: 256 * KiB },
    async deliver(batch, signal): Promise<Outcome> {
      try {
        await write(print(batch), signal);
        return { kind: 'delivered' };
      } catch (error) {
        if (!isClosed(error, terminal)) throw error;
        return { kind: 'ended', reason: `${options.stream} was closed` };
      }
    },
  };
};

export default createConsoleSink;

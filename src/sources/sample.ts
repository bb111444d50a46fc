// Frames a sample of input as each type of source would.
import type { Message } from 'amqplib';
import type { Input } from '../ingest/input.js';
import { ByteWriter } from '../json/byte-writer.js';
import type { Reporter } from '../support/reporter.js';
import { MessageReader } from './amqp/message-reader.js';
import { createFramer } from './framing/index.js';
import { InputBuilder } from './framing/input-builder.js';
import { batchesOf } from './http/batches.js';
import type { SourceOptions } from './options.js';
import { SyslogInput } from './syslog/input.js';
import type { SyslogSourceOptions } from './syslog/options.js';
import { SyslogFramer } from './syslog/tcp-framer.js';

const SENDER = '127.0.0.1';

export function frameSample(
  options: SourceOptions & { type?: string },
  bytes: Buffer,
  report: Reporter,
): Input {
  const all = new InputBuilder(new ByteWriter(0));
  const newFramer = (): ReturnType<typeof createFramer> =>
    createFramer(options, { origin: 'the input' }, report);
  const syslog = options.type === 'syslog' ? (options as SyslogSourceOptions) : undefined;
  if (options.type === 'http')
    for (const input of batchesOf(bytes, undefined, options, newFramer)) all.addInput(input);
  else if (options.type === 'amqp') {
    const message = { content: bytes, properties: {}, fields: { exchange: '' } } as Message;
    return new MessageReader(options, 'the input', report).read([message]).input;
  } else if (syslog?.protocol === 'udp') {
    const datagram = new SyslogInput(syslog);
    datagram.add(bytes.toString('latin1'), SENDER);
    all.addInput(datagram.take());
  } else {
    const framer = syslog ? new SyslogFramer(syslog, SENDER) : newFramer();
    all.addInput(framer.push(bytes));
    all.addInput(framer.end());
  }
  return all.take();
}

// Whole syslog messages, however they were framed, on their way to ingest.
import type { Input } from '../../ingest/input.js';
import type { ByteWriter } from '../../json/byte-writer.js';
import { type ByteText, toBytes } from '../framing/byte-text.js';
import { InputBuilder, overMaxRecord } from '../framing/input-builder.js';
import type { SyslogSourceOptions } from './options.js';

export class SyslogInput {
  readonly #builder: InputBuilder;

  constructor(
    private readonly options: SyslogSourceOptions,
    memory?: ByteWriter,
  ) {
    this.#builder = new InputBuilder(memory);
  }

  add(message: ByteText, sender: string, position = 0): void {
    const { maxRecord } = this.options;
    // RFC 5424 marks UTF-8 with a BOM, whatever else the sender's machines write.
    const isUtf8 = this.options.encoding === 'utf-8' || message.includes('\xef\xbb\xbf');
    const encoding = isUtf8 ? undefined : this.options.encoding;
    if (message.length <= maxRecord) this.#builder.add(message, { sender, encoding });
    else {
      const reason = overMaxRecord(sender, position, maxRecord);
      this.#builder.refuse(toBytes(message.slice(0, maxRecord)), reason, encoding);
    }
  }

  take(): Input {
    return this.#builder.take();
  }
}

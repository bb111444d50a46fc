// Gathers the messages of one call to a framer.
import type { Input, Message, Metadata, Oversized } from '../../ingest/input.js';
import { NEWLINE } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { formatSize, KiB } from '../../support/units.js';
import type { ByteText } from './byte-text.js';

/** How much of a refused record is kept, as a dead letter. */
const HEAD_BYTES = 64 * KiB;
/** Text is encoded in pieces. Left to grow, its thousands of parts would outlive several garbage collections. */
const MAX_TEXT_LENGTH = 8 * KiB;

const shared = new ByteWriter(0);
const NOTHING = Buffer.alloc(0);

export const headOf = (record: Buffer): Buffer => Buffer.from(record.subarray(0, HEAD_BYTES));

/** The reason for refusing the record at `position`. */
export const overMaxRecord = (origin: string, position: number, maxRecord: number): string =>
  `${origin}: the record at byte ${position} is over maxRecord (${formatSize(maxRecord)})`;

export class InputBuilder {
  /** What comes before `#text`: nothing, one block that is not copied unless more follows, or `memory`. */
  #before: Buffer | ByteWriter = NOTHING;
  #text: ByteText = '';
  #messages: Message[] = [];
  #oversized: Oversized[] = [];

  /** Builders that never wait between their first message and `take` can share their memory. */
  constructor(private readonly memory = shared) {}

  get length(): number {
    return this.#before.length + this.#text.length;
  }

  /** Whole lines, each a message with no metadata. */
  addLines(lines: Buffer): void {
    if (this.length === 0) this.#before = lines;
    else this.#writer().copy(lines);
  }

  /** One message. It needs `metadata`, even if empty, if it has several lines. */
  add(message: ByteText | Buffer, metadata?: Metadata): void {
    const start = this.length;
    if (metadata) {
      const { container, sender, encoding, level, before, isText } = metadata;
      this.#messages.push({
        start,
        end: start + message.length,
        container,
        sender,
        encoding,
        level,
        before,
        isText,
      });
    }
    if (typeof message === 'string') {
      this.#text += `${message}\n`;
      if (this.#text.length > MAX_TEXT_LENGTH) this.#writer();
    } else {
      this.#writer().copy(message);
      this.memory.byte(NEWLINE);
    }
  }

  /** Copies what another builder gave. */
  addInput({ bytes, messages = [], oversized = [] }: Input): void {
    const shift = this.length;
    this.#writer().copy(bytes);
    for (const each of messages)
      this.#messages.push({ ...each, start: each.start + shift, end: each.end + shift });
    for (const each of oversized) this.#oversized.push(each);
  }

  refuse(head: Buffer, reason: string, encoding?: string): void {
    this.#oversized.push({ head: headOf(head), reason, encoding });
  }

  /** The bytes last until a builder with the same memory is used again. */
  take(): Input {
    const all = this.#text === '' ? this.#before : this.#writer();
    const input: Input = { bytes: all instanceof ByteWriter ? all.written() : all };
    this.#before = NOTHING;
    if (this.#messages.length > 0) [input.messages, this.#messages] = [this.#messages, []];
    if (this.#oversized.length > 0) [input.oversized, this.#oversized] = [this.#oversized, []];
    return input;
  }

  /** Moves all so far into the memory. */
  #writer(): ByteWriter {
    const { memory } = this;
    if (!(this.#before instanceof ByteWriter)) {
      memory.clear();
      memory.copy(this.#before);
      this.#before = memory;
    }
    if (this.#text !== '') memory.text(this.#text, 'latin1');
    this.#text = '';
    return memory;
  }
}

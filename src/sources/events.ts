// Frames events, which is what protocols such as OTLP carry: each a line, with its time and other fields beside it.
import type { Header, Input, Message, Oversized } from '../ingest/input.js';
import { NEWLINE, OPEN_BRACE, SPACE } from '../json/ascii.js';
import { ByteWriter, Literal } from '../json/byte-writer.js';
import { compactJson } from '../json/compact.js';
import { formatSize, KiB } from '../support/units.js';
import { headOf } from './framing/input-builder.js';

const BATCH_BYTES = 512 * KiB;
/** What an event takes in memory besides its bytes. */
const EVENT_OVERHEAD_BYTES = 100;
const NO_LINE = new Literal('{}');
const MAX_SECONDS = Date.UTC(9999, 11, 31) / 1000;

export const eventOverMaxRecord = (maxRecord: number): string =>
  `an event is over maxRecord (${formatSize(maxRecord)})`;

export class EventBatch {
  /** An event's line is written here before `add`. It may be text or a JSON object, and have line breaks. */
  line = new ByteWriter(0);
  /** The memory that the events take. */
  bytes = 0;
  #messages: Message[] = [];
  #oversized: Oversized[] = [];
  #start = 0;

  constructor(
    private readonly origin: string,
    private readonly maxRecord: number,
  ) {}

  get isFull(): boolean {
    return this.bytes >= BATCH_BYTES;
  }

  add(header: Header): void {
    const { line } = this;
    const start = this.#start;
    const size = line.length - start + (header.fields?.length ?? 0);
    if (size > this.maxRecord) {
      const isMostlyFields = size > 2 * (line.length - start);
      const head = isMostlyFields ? Buffer.from(`{${header.fields}}`) : line.written().subarray(start);
      this.refuse(head, eventOverMaxRecord(this.maxRecord));
      return;
    }
    while (line.length > start && line.bytes[line.length - 1] <= SPACE) line.length--;
    if (line.length === start) line.literal(NO_LINE);
    line.byte(NEWLINE);
    if (line.bytes[start] === OPEN_BRACE && line.bytes.indexOf(NEWLINE, start) < line.length - 1)
      this.#compact();
    this.#messages.push({ start, end: line.length - 1, header });
    this.#start = line.length;
    this.bytes += size + EVENT_OVERHEAD_BYTES;
  }

  /** Makes a dead letter in place of an event. */
  refuse(head: Buffer, reason: string): void {
    const kept = headOf(head);
    this.#oversized.push({ head: kept, reason: `${this.origin}: ${reason}` });
    this.line.length = this.#start;
    this.bytes += kept.length + EVENT_OVERHEAD_BYTES;
  }

  /** The input has memory of its own, since it may have to wait for room. */
  take(): Input {
    const input: Input = { bytes: this.line.written(), messages: this.#messages };
    if (this.#oversized.length > 0) input.oversized = this.#oversized;
    this.line = new ByteWriter(this.isFull ? BATCH_BYTES : 0);
    [this.#messages, this.#oversized, this.#start, this.bytes] = [[], [], 0, 0];
    return input;
  }

  #compact(): void {
    const json = compactJson(this.line.written().subarray(this.#start));
    if (!json) return;
    this.line.length = this.#start;
    this.line.copy(json);
  }
}

const lastSecond = { seconds: -1, text: '' };

/** As ISO 8601, with 3, 6 or 9 decimals. An event with no time, or an impossible one, gets the present. */
export function eventTime(seconds: number, nanos: number): string {
  if (!(seconds >= 1 && seconds < MAX_SECONDS && nanos >= 0 && nanos < 1e9)) return new Date().toISOString();
  if (seconds !== lastSecond.seconds)
    Object.assign(lastSecond, { seconds, text: new Date(seconds * 1000).toISOString().slice(0, -4) });
  const decimals = nanos % 1e6 === 0 ? 3 : nanos % 1e3 === 0 ? 6 : 9;
  return `${lastSecond.text}${String(1e9 + nanos).slice(1, 1 + decimals)}Z`;
}

/** From the decimal digits of nanoseconds since the epoch, which are too many for a number. */
export const eventTimeOfNanos = (digits: string): string =>
  eventTime(Number(digits.slice(0, -9)), Number(digits.slice(-9)));

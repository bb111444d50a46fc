// Makes events of the forward protocol's entries. Docker and Fluent Bit put a program's line in `log`, so that is the
// event's line, and the rest are its fields. A record with no `log` is the line itself.
import type { Header } from '../../ingest/input.js';
import { SYSTEM_FIELDS } from '../../record/key.js';
import { describeError } from '../../support/text.js';
import { type EventBatch, eventTime } from '../events.js';
import { levelOfSeverity } from '../otlp-severity.js';
import { contentOf, Extent } from './extent.js';
import { EventTime, toJson, unpack } from './msgpack.js';
import { type Group, groupOf } from './otlp.js';

type Fields = Record<string, unknown>;

/** Fluent Bit marks the start and end of a group of entries with these times, as signed or unsigned seconds. */
const GROUP_STARTS = new Set([-1, 2 ** 32 - 1]);
const GROUP_ENDS = new Set([-2, 2 ** 32 - 2]);
/** In an entry's OTLP metadata these are bytes, not text. */
const ID_BYTES = Object.entries({ trace_id: 16, span_id: 8 });

/** A line that Docker has cut into pieces of 16 KiB. */
interface SplitLine {
  id: unknown;
  header: Header;
  pieces: Buffer[];
  bytes: number;
}

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export class Entries {
  /** Ruby's and Python's senders pack text of no known encoding as binary, names included. */
  readonly #extent = new Extent({ binaryAsText: true });
  /** By stream, since stdout and stderr are cut independently. */
  readonly #splitLines = new Map<boolean, SplitLine>();
  #group: Group | undefined;

  constructor(
    private readonly events: EventBatch,
    private readonly maxRecord: number,
  ) {}

  /** The bytes of lines whose last piece has not come. */
  get held(): number {
    return [...this.#splitLines.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /**
   * Adds the entry whose time stands at `at`, with its record after it, and gives their end.
   * One that cannot be read becomes a dead letter: a sender that is refused would send it for ever.
   */
  add(tag: string, bytes: Buffer, at: number): number {
    const extent = this.#extent;
    const recordAt = extent.measure(bytes, at);
    let end: number | undefined;
    try {
      const stamp = unpack(bytes, at, extent);
      end = extent.measure(bytes, recordAt);
      // Since Fluent Bit 2.1 it may be [time, metadata].
      const [time, metadata] = Array.isArray(stamp) ? stamp : [stamp];
      const seconds = time instanceof EventTime ? time.seconds : time;
      if (GROUP_STARTS.has(seconds) || GROUP_ENDS.has(seconds)) {
        this.endGroup();
        if (GROUP_STARTS.has(seconds)) this.#group = groupOf(unpack(bytes, recordAt, extent));
        return end;
      }
      const value = unpack(bytes, recordAt, extent);
      const record = isFields(value) ? value : { msg: value };
      if (isFields(metadata?.otlp)) {
        const { severity_number: severity, severity_text: label } = metadata.otlp;
        record.level ??= levelOfSeverity(String(severity)) ?? (label || undefined);
        this.#spellIds(metadata.otlp, bytes, at);
      }
      if (this.#group) {
        record.resource ??= this.#group.resource;
        record.scope ??= this.#group.scope;
      }
      if (isFields(metadata) && Object.keys(metadata).length > 0) record.metadata ??= metadata;
      if (tag) record.tag ??= tag;
      this.#addRecord(record, timeOf(time), tag, () => bytesAt(bytes, this.#valueAt(bytes, recordAt, 'log')));
    } catch (error) {
      // Its bytes are not kept, since `redact` could not find a secret in them.
      const cause = error instanceof RangeError ? 'it is nested too deeply' : describeError(error);
      this.events.refuse(Buffer.from(JSON.stringify({ tag })), `an event cannot be read: ${cause}`);
    }
    return end ?? extent.measure(bytes, recordAt);
  }

  /** A group ends with its message at the latest. */
  endGroup(): void {
    this.#group = undefined;
  }

  /** Gives up waiting for the rest of any line. */
  flush(): void {
    for (const isStderr of this.#splitLines.keys()) this.#endLine(isStderr);
  }

  #addRecord(record: Fields, time: string, tag: string, rawLog: () => Buffer): void {
    const { events } = this;
    const { log } = record;
    const system = SYSTEM_FIELDS.some((name) => name in record)
      ? undefined
      : (this.#group?.system ?? systemOf(record, tag));
    if (typeof log !== 'string') {
      events.line.text(toJson(record));
      events.add({ time, system });
      return;
    }

    const id = String(record.partial_message) === 'true' && record.partial_id;
    const isLast = record.partial_last;
    const level = typeof record.level === 'string' ? record.level : undefined;
    // JSON leaves out what is undefined.
    record.log = undefined;
    if (level) record.level = undefined;
    if (id)
      record.partial_message = record.partial_id = record.partial_ordinal = record.partial_last = undefined;
    const header = { time, level, system, fields: toJson(record).slice(1, -1) };
    if (id) {
      this.#addPiece(record.source === 'stderr', { id, header, pieces: [], bytes: 0 }, rawLog());
      if (String(isLast) === 'true') this.#endLine(record.source === 'stderr');
      return;
    }
    if (log.includes('\ufffd')) events.line.copy(rawLog());
    else events.line.text(log);
    events.add(header);
  }

  #addPiece(isStderr: boolean, fresh: SplitLine, piece: Buffer): void {
    if (this.#splitLines.get(isStderr)?.id !== fresh.id) this.#endLine(isStderr);
    const line = this.#splitLines.get(isStderr) ?? fresh;
    this.#splitLines.set(isStderr, line);
    if (line.bytes > this.maxRecord) return;
    line.pieces.push(Buffer.from(piece));
    line.bytes += piece.length;
  }

  #endLine(isStderr: boolean): void {
    const line = this.#splitLines.get(isStderr);
    if (!line) return;
    this.#splitLines.delete(isStderr);
    for (const piece of line.pieces) this.events.line.copy(piece);
    this.events.add(line.header);
  }

  /** Puts the ids in hexadecimal. `stampAt` is where [time, metadata] stands. */
  #spellIds(otlp: Fields, bytes: Buffer, stampAt: number): void {
    const metadataAt = this.#extent.measure(bytes, contentOf(bytes, stampAt).start);
    const otlpAt = this.#valueAt(bytes, metadataAt, 'otlp');
    for (const [name, length] of ID_BYTES) {
      if (typeof otlp[name] !== 'string') continue;
      const id = bytesAt(bytes, this.#valueAt(bytes, otlpAt, name));
      if (id.length === length) otlp[name] = id.toString('hex');
    }
  }

  /** Where the value of a name stands, in a map that has it. */
  #valueAt(bytes: Buffer, mapAt: number, name: string): number {
    for (let at = contentOf(bytes, mapAt).start; ; ) {
      const valueAt = this.#extent.measure(bytes, at);
      if (bytesAt(bytes, at).toString('latin1') === name) return valueAt;
      at = this.#extent.measure(bytes, valueAt);
    }
  }
}

/** A text's own bytes. Decoding spoils those that are not UTF-8, such as half of a character. */
function bytesAt(bytes: Buffer, at: number): Buffer {
  const { start, count } = contentOf(bytes, at);
  return bytes.subarray(start, start + count);
}

function timeOf(time: unknown): string {
  if (time instanceof EventTime) return time.toJSON();
  const seconds = time instanceof Date ? time.getTime() / 1000 : Number(time);
  return eventTime(Math.floor(seconds), Math.min(999_999, Math.round((seconds % 1) * 1e6)) * 1000);
}

/** Docker's default tag is a container's id, so a container's name is better. */
function systemOf({ container_name: docker, kubernetes }: Fields, tag: string): string | undefined {
  const container = docker ?? (kubernetes as Fields | null | undefined)?.container_name;
  return (typeof container === 'string' ? container.replace(/^\//, '') : tag.split('.', 1)[0]) || undefined;
}

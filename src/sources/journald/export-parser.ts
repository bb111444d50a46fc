// Reads systemd's journal export format, in chunks that may end anywhere. A field is `NAME=text\n`, or `NAME\n`,
// a 64-bit length, any bytes and `\n`. A blank line ends an entry. Unlike journalctl's JSON, it never leaves out a
// long value, and does not spell bytes as numbers.
import { KiB } from '../../support/units.js';

export interface Entry {
  /** Each value has one character for each byte. A field may be repeated. */
  fields: Map<string, string[]>;
  /** Of its names and values. Past the parser's limit, long values are cut. */
  bytes: number;
}

const FIELD_HEAD = /\n|([^=\n]+)(?:=|\n(.{8}))/sy;
/** journald allows a name 64 bytes. */
const MAX_HEAD_BYTES = KiB;
/** So much of a value is kept even past the limit, so that the entry's cursor and unit are known. */
const MIN_KEPT_BYTES = 4 * KiB;

export const newEntry = (): Entry => ({ fields: new Map(), bytes: 0 });

export function addField(entry: Entry, name: string, value: string): void {
  const values = entry.fields.get(name);
  if (values) values.push(value);
  else entry.fields.set(name, [value]);
}

export const fieldOf = ({ fields }: Entry, name: string): string | undefined => fields.get(name)?.[0];

export class ExportParser {
  #entry = newEntry();
  /** The start of a field whose value has not begun. */
  #head = '';
  #name: string | undefined;
  #value = '';
  /** The bytes that a binary value still lacks. */
  #lacking: number | undefined;

  constructor(private readonly maxBytes: number) {}

  /** The entries that this chunk completes. */
  push(chunk: Buffer): Entry[] {
    const text = this.#head + chunk.toString('latin1');
    const entries: Entry[] = [];
    this.#head = '';
    for (let at = 0; at < text.length; ) {
      if (this.#name !== undefined) {
        at = this.#readValue(this.#name, text, at);
        continue;
      }
      FIELD_HEAD.lastIndex = at;
      const head = FIELD_HEAD.exec(text);
      if (!head) {
        this.#head = text.slice(at);
        if (this.#head.length > MAX_HEAD_BYTES)
          throw new Error("its output is not the journal's export format");
        break;
      }
      at = FIELD_HEAD.lastIndex;
      const [, name, length] = head as (string | undefined)[];
      // After an entry that is damaged midway, journalctl writes no blank line.
      if ((name === undefined || name === '__CURSOR') && this.#entry.fields.size > 0) {
        entries.push(this.#entry);
        this.#entry = newEntry();
      }
      this.#name = name;
      this.#entry.bytes += name?.length ?? 0;
      this.#lacking =
        length === undefined ? undefined : Number(Buffer.from(length, 'latin1').readBigUInt64LE());
    }
    return entries;
  }

  /** Gives the offset after what it has read. */
  #readValue(name: string, text: string, at: number): number {
    const newline = this.#lacking === undefined ? text.indexOf('\n', at) : at + this.#lacking;
    const end = newline === -1 ? text.length : Math.min(newline, text.length);
    if (this.#entry.bytes <= this.maxBytes || this.#value.length < MIN_KEPT_BYTES)
      this.#value += text.slice(at, end);
    this.#entry.bytes += end - at;
    if (this.#lacking !== undefined) this.#lacking -= end - at;
    if (end === text.length) return end;
    addField(this.#entry, name, this.#value);
    this.#name = undefined;
    this.#value = '';
    return end + 1;
  }
}

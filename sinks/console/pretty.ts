// A record as a line for people: time, level, key, message and other fields, with stack traces set out below.
// Values are copied as they were written, so numbers keep their digits. Only the first line of a record starts
// at the margin, so no record can pass for two.
import { BACKSLASH, NEWLINE, OPEN_BRACE, QUOTE, SPACE } from '../../src/json/ascii.js';
import { ByteWriter, Literal } from '../../src/json/byte-writer.js';
import { type Span, textOf } from '../../src/json/tokens.js';
import { Clock } from '../../src/record/clock.js';
import { printable } from '../../src/support/text.js';
import { type Entries, EntryReader, type Kind, type Vocabulary } from '../common/entries.js';
import { type Field, Fields } from '../common/fields.js';
import { piecesOf } from './pieces.js';

const INDENT = '    ';
/** How deep in objects a stack trace is looked for: `err.cause.stack` is found. */
const MAX_DEPTH = 3;

const STYLES = { plain: 0, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 };
type Style = keyof typeof STYLES;

/** By tens on pino's scale. */
const LEVEL_STYLES: Style[] = ['dim', 'dim', 'blue', 'green', 'yellow', 'red', 'magenta'];

export class PrettyFormatter {
  readonly #colour: boolean;
  readonly #out = new ByteWriter();
  readonly #entries: EntryReader<Literal>;
  readonly #fields = new Fields((name) => new Literal(this.#lead(name)));
  readonly #innerFields: Fields<undefined>[] = [];
  readonly #clock = new Clock((date) => this.#start('dim') + upToSeconds(date));
  #bytes: Buffer = Buffer.alloc(0);
  /** The first backslash at or after the record being written. Most records have none. */
  #nextEscape = -1;
  /** The lines that go below the record being written. */
  readonly #below = new ByteWriter(0);

  constructor(vocabulary: Vocabulary, colour: boolean) {
    this.#colour = colour;
    this.#entries = new EntryReader(vocabulary, (kind) => new Literal(this.#heading(kind)));
  }

  format(records: Entries): Buffer {
    this.#out.clear();
    this.#bytes = records.bytes;
    this.#nextEscape = -1;
    for (let index = 0; index < records.count; index++) this.#writeRecord(records, index);
    return this.#out.written();
  }

  #writeRecord(records: Entries, index: number): void {
    const out = this.#out;
    const { facts } = this.#entries;
    const start = records.offset(index);
    if (this.#nextEscape < start) this.#nextEscape = this.#bytes.indexOf(BACKSLASH, start) >>> 0;
    const hasEscapes = this.#nextEscape < records.offset(index + 1);

    this.#clock.write(out, this.#entries.read(records, index));
    out.literal(this.#entries.preparedFor(records, index));
    const { list, count, unlisted } = this.#fields.read(this.#bytes, start);
    // A record with too many fields to lay out is shown as its JSON.
    if (unlisted > 0) {
      out.byte(SPACE);
      out.copy(this.#bytes, start, records.offset(index + 1));
      return;
    }
    const message = facts.messageSpan();
    if (message) this.#writeMessage(message, hasEscapes);

    const [time, level] = [facts.timeSpan()?.start, facts.levelSpan()?.start];
    for (let at = 0; at < count; at++) {
      const field = list[at];
      if (field.start === message?.start || field.start === time || field.start === level) continue;
      if (hasEscapes && this.#setOut(field, field.name, 1)) continue;
      out.literal(field.label);
      this.#writeValue(field);
    }
    out.byte(NEWLINE);
    if (this.#below.length === 0) return;
    out.copy(this.#below.written());
    this.#below.clear();
  }

  #writeMessage(message: Span, hasEscapes: boolean): void {
    this.#out.byte(SPACE);
    if (hasEscapes) {
      const text = trimmed(textOf(this.#bytes, message));
      const lineBreak = /\r?\n/.exec(text);
      writeLines(this.#out, text.slice(0, lineBreak?.index), '');
      if (lineBreak) this.#writeBelow(text.slice(lineBreak.index + lineBreak[0].length), INDENT);
      return;
    }
    const quotes = this.#bytes[message.start] === QUOTE ? 1 : 0;
    this.#out.copy(this.#bytes, message.start + quotes, message.end - quotes);
  }

  /** A string of one word needs no quotes. */
  #writeValue({ start, end }: Span): void {
    const bytes = this.#bytes;
    let quotes = bytes[start] === QUOTE && end - start > 2 ? 1 : 0;
    for (let at = start + 1; quotes === 1 && at < end; at++) {
      if (bytes[at] === SPACE || bytes[at] === BACKSLASH) quotes = 0;
    }
    this.#out.copy(bytes, start + quotes, end - quotes);
  }

  /** Sets out text of several lines below the record, or opens an object that holds some. Tells whether it did. */
  #setOut(field: Field<unknown>, path: string, depth: number): boolean {
    const bytes = this.#bytes;
    if (!hasLineBreak(bytes, field)) return false;
    if (bytes[field.start] === QUOTE) {
      this.#below.text(`${INDENT}${this.#paint('dim', `${shownName(path)}:`)}\n`);
      this.#writeBelow(trimmed(textOf(bytes, field)), `${INDENT}  `);
      return true;
    }
    if (bytes[field.start] !== OPEN_BRACE || depth === MAX_DEPTH) return false;
    this.#innerFields[depth] ??= new Fields(() => undefined);
    const { list, count, unlisted } = this.#innerFields[depth].read(bytes, field.start);
    if (unlisted > 0) return false;
    for (const inner of list.slice(0, count)) {
      // A long name would be repeated for every field inside it.
      const innerPath = `${path.slice(0, 100)}.${inner.name}`;
      if (this.#setOut(inner, innerPath, depth + 1)) continue;
      this.#out.text(this.#lead(innerPath));
      this.#writeValue(inner);
    }
    return true;
  }

  #writeBelow(text: string, indent: string): void {
    this.#below.text(indent);
    writeLines(this.#below, text, indent);
    this.#below.byte(NEWLINE);
  }

  /** All between the time's last digit and the message. */
  #heading({ key, level, rank }: Kind): string {
    const style = rank === undefined ? 'plain' : (LEVEL_STYLES[Math.floor(rank / 10)] ?? 'magenta');
    const name = printable(level.toUpperCase()).padEnd(5);
    return `${this.#start('plain')} ${this.#paint(style, name)} ${this.#paint('cyan', printable(key))}`;
  }

  #lead(name: string): string {
    return ` ${this.#paint('dim', `${shownName(name)}=`)}`;
  }

  #paint(style: Style, text: string): string {
    return this.#start(style) + text + this.#start('plain');
  }

  #start(style: Style): string {
    return this.#colour ? `\x1b[${STYLES[style]}m` : '';
  }
}

/** Local time, with the date unless it is today's. */
function upToSeconds(date: Date): string {
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().replace('T', ' ');
  return local.slice(date.toDateString() === new Date().toDateString() ? 11 : 0, -7);
}

const LETTER_N = 0x6e;

function hasLineBreak(bytes: Buffer, { start, end }: Span): boolean {
  for (let at = start; at < end; at++) if (bytes[at] === BACKSLASH && bytes[++at] === LETTER_N) return true;
  return false;
}

const trimmed = (text: string): string => text.replace(/^[\r\n]+/, '').trimEnd();
const shownName = (name: string): string => Array.from(piecesOf(name), printable).join('');

/** `indent` goes before each line but the first. */
function writeLines(out: ByteWriter, text: string, indent: string): void {
  for (const piece of piecesOf(text))
    out.text(piece.replaceAll('\t', INDENT).split(/\r?\n/).map(printable).join(`\n${indent}`));
}

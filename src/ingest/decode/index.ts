// Turns each message into one line of JSON. A line that is a JSON object already stays as it is, byte for byte.
// Any other is read by the source's format, or else kept as text.
import { isUtf8 } from 'node:buffer';
import { NEWLINE, OPEN_BRACE, QUOTE, RETURN } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { Editor } from '../../json/editor.js';
import { Scanner } from '../../json/scanner.js';
import { endOfLine, INVALID, skipBlanks, skipBom } from '../../json/tokens.js';
import { TimeReader } from '../../record/time.js';
import { decode, decodeStrictly } from '../../support/encoding.js';
import type { Input, Message, Metadata } from '../input.js';
import { describeFormat } from './format.js';
import { Headers } from './headers.js';
import { Parser, type ParserSettings } from './parser.js';
import { RuntimeFields } from './runtime-fields.js';
import { SyslogDecoder } from './syslog/index.js';
import { TextWriter } from './text.js';

const NEARLY_JSON =
  'some lines start like JSON but are not valid (NaN, a trailing comma, a cut end); they are kept as text, and their fields give no key';
export const notEncodedIn = (encoding: string): string =>
  `some bytes are not ${encoding} and were kept as they are (a text line's in rawBase64); set the source's "encoding", such as latin1 or utf-16le`;

export class Decoder {
  readonly #scanner = new Scanner([]);
  readonly #output = new ByteWriter(0);
  readonly #editor = new Editor(this.#output);
  readonly #parser: Parser;
  readonly #text: TextWriter;
  readonly #syslog: SyslogDecoder;
  #headers: Headers | undefined;
  #runtime: RuntimeFields | undefined;
  /** Of the input being decoded. */
  #allUtf8 = true;

  constructor(private readonly settings: ParserSettings) {
    this.#parser = new Parser(settings);
    this.#text = new TextWriter(
      settings.levels,
      this.#output,
      new TimeReader(settings.time, settings.advise),
    );
    this.#syslog = new SyslogDecoder(describeFormat(settings.format) === 'logfmt', settings.time?.zone);
  }

  /** A blank message makes no record: its index is added to `blanks`. The lines last until the next call. */
  decode(
    { bytes, messages = [] }: Input,
    defaultLevel: string,
    blanks?: Set<number>,
    fallbackMs?: number,
  ): Buffer {
    const editor = this.#editor.begin(bytes);
    this.#allUtf8 = isUtf8(bytes);
    if (!this.#allUtf8 && !messages.some(({ encoding }) => encoding)) this.#adviseEncoding('utf-8');
    this.#text.begin(defaultLevel, fallbackMs);
    this.#parser.begin(bytes, messages);
    for (let start = 0, index = 0, listed = 0; start < bytes.length; index++) {
      const message = messages[listed]?.start === start ? messages[listed++] : undefined;
      if (this.#parser.reads(index)) {
        start = this.#writeParsed(bytes, start, index, message);
        continue;
      }
      const objectEnd = message ? this.#scanMessage(bytes, message) : this.#scanner.scan(bytes, start);
      const end = message?.end ?? (bytes[objectEnd] === NEWLINE ? objectEnd : endOfLine(bytes, start));
      if (objectEnd !== end || bytes[end - 1] === RETURN) {
        const before = editor.replace(start, end + 1).length;
        if (message && objectEnd !== end) this.#writeMessage(bytes, message);
        else this.#writeLine(bytes, skipBom(bytes, start), end);
        if (this.#output.length > before) this.#output.byte(NEWLINE);
        else blanks?.add(index);
      }
      start = end + 1;
    }
    const records = editor.finish();
    if (messages[0]?.sender !== undefined) return this.#parser.readPayloads(records);
    if (!messages[0]?.header) return records;
    this.#headers ??= new Headers(this.settings.time);
    return this.#headers.add(records, messages);
  }

  /** Of the messages that have metadata, only a container's and an event's may be JSON as they stand. */
  #scanMessage(bytes: Buffer, { start, end, container, header, encoding }: Message): number {
    if (header) return this.#scanner.scan(bytes, start);
    if (!container || encoding) return INVALID;
    return this.#runtimeFields().scan(this.#editor, bytes, start, end, container);
  }

  #runtimeFields(): RuntimeFields {
    this.#runtime ??= new RuntimeFields(this.settings.time);
    return this.#runtime;
  }

  /** Gives the start of the next message. */
  #writeParsed(bytes: Buffer, start: number, index: number, message: Message | undefined): number {
    const { bounds } = this.#parser;
    const end = bounds[2 * index + 1];
    const next = bytes[end] === RETURN ? end + 2 : end + 1;
    const output = this.#editor.replace(start, next);
    const recordStart = output.length;
    if (!this.#parser.write(output, index, message)) this.#writeText(bytes, bounds[2 * index], end, message);
    else if (message?.container) this.#runtimeFields().addTo(output, recordStart, message.container);
    output.byte(NEWLINE);
    return next;
  }

  #writeLine(bytes: Buffer, start: number, end: number): void {
    if (this.#scanner.scan(bytes, start) === end) {
      while (bytes[end - 1] === RETURN) end--;
      this.#output.copy(bytes, start, end);
    } else if (skipBlanks(bytes, start) < end)
      this.#writeText(bytes, start, bytes[end - 1] === RETURN ? end - 1 : end);
  }

  #writeMessage(bytes: Buffer, message: Message): void {
    const { start, end, sender, encoding = 'utf-8' } = message;
    if (sender !== undefined) this.#writeSyslog(bytes.subarray(start, end), sender, encoding);
    else if (encoding !== 'utf-8') this.#writeUndecodable(bytes.subarray(start, end), message);
    else if (message.isText || skipBlanks(bytes, start) < end) this.#writeText(bytes, start, end, message);
  }

  #writeSyslog(raw: Buffer, sender: string, encoding: string): void {
    const text = encoding === 'utf-8' && this.#allUtf8 ? raw.toString() : decodeStrictly(raw, encoding);
    if (text === undefined) {
      this.#adviseEncoding(encoding);
      this.#output.text(this.#syslog.record(decode(raw, encoding), sender, raw));
    } else this.#output.text(this.#syslog.record(text, sender));
  }

  #writeText(bytes: Buffer, start: number, end: number, metadata?: Metadata): void {
    if (bytes[start] === OPEN_BRACE && bytes[start + 1] === QUOTE) this.settings.advise('json', NEARLY_JSON);
    if (this.#allUtf8 || isUtf8(bytes.subarray(start, end))) this.#text.write(bytes, start, end, metadata);
    else this.#writeUndecodable(bytes.subarray(start, end), metadata);
  }

  #writeUndecodable(raw: Buffer, metadata?: Metadata): void {
    const encoding = metadata?.encoding ?? 'utf-8';
    this.#adviseEncoding(encoding);
    const text = Buffer.from(decode(raw, encoding).replace(/^\ufeff/, ''));
    // A secret cannot be cut out of bytes in another encoding, so those that hold one are not kept.
    const keepsRaw = encoding === 'utf-8' || !this.settings.holdsSecret(text);
    this.#text.write(text, 0, text.length, metadata, keepsRaw ? raw : undefined);
  }

  #adviseEncoding(encoding: string): void {
    this.settings.advise('encoding', notEncodedIn(encoding));
  }
}

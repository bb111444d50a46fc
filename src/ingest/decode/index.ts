// Turns each message into one line of JSON. A line that is a JSON object already stays as it is, byte for byte.
// Any other is read by the source's format, or else kept as text.
import { isUtf8 } from 'node:buffer';
import { NEWLINE, OPEN_BRACE, QUOTE, RETURN } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { Editor } from '../../json/editor.js';
import { Scanner } from '../../json/scanner.js';
import { endOfLine, INVALID, skipBlanks, skipBom } from '../../json/tokens.js';
import { decode, decodeStrictly } from '../../support/encoding.js';
import type { SourceCounts } from '../counts.js';
import type { Input, Message, Metadata } from '../input.js';
import { describeFormat, type Format, type FormatContext, type FormatOption, layersOf } from './format.js';
import { createFormat } from './formats.js';
import { SyslogDecoder } from './syslog/index.js';
import { TextWriter } from './text.js';

const NEARLY_JSON =
  'some lines start like JSON but are not valid (NaN, a trailing comma, a cut end); they are kept as text, and their fields give no key';
export const notEncodedIn = (encoding: string): string =>
  `some bytes are not ${encoding} and were kept as they are (a text line's in rawBase64); set the source's "encoding", such as latin1 or utf-16le`;

interface DecoderSettings extends FormatContext {
  format: FormatOption | undefined;
  counts?: SourceCounts;
}

export class Decoder {
  readonly #scanner = new Scanner([]);
  readonly #output = new ByteWriter(0);
  readonly #editor = new Editor(this.#output);
  readonly #format: Format | undefined;
  readonly #text: TextWriter;
  readonly #syslog: SyslogDecoder;
  /** Of the input being decoded. */
  #allUtf8 = true;
  #hasAdvised = false;
  #payloads: { format: Format | undefined; output: ByteWriter } | undefined;

  constructor(private readonly settings: DecoderSettings) {
    this.#format = this.#create(settings.format);
    this.#text = new TextWriter(settings.levels, this.#output);
    this.#syslog = new SyslogDecoder(describeFormat(settings.format) === 'logfmt');
  }

  /** A blank message makes no record: its index is added to `blanks`. The lines last until the next call. */
  decode({ bytes, messages = [] }: Input, defaultLevel: string, blanks?: Set<number>): Buffer {
    const editor = this.#editor.begin(bytes);
    this.#allUtf8 = isUtf8(bytes);
    if (!this.#allUtf8 && !messages.some(({ encoding }) => encoding)) this.#adviseEncoding('utf-8');
    this.#hasAdvised = false;
    this.#text.begin(defaultLevel);
    const bounds = this.#format ? this.#textBounds(bytes, messages) : [];
    this.#format?.begin(bytes, bounds);
    for (let start = 0, index = 0, listed = 0; start < bytes.length; index++) {
      const message = messages[listed]?.start === start ? messages[listed++] : undefined;
      if (2 * index < bounds.length && bounds[2 * index] < bounds[2 * index + 1]) {
        const textEnd = bounds[2 * index + 1];
        const next = bytes[textEnd] === RETURN ? textEnd + 2 : textEnd + 1;
        const output = editor.replace(start, next);
        if (!this.#format?.write(output, index)) {
          this.#countMisfit();
          this.#writeText(bytes, bounds[2 * index], textEnd, message);
        }
        output.byte(NEWLINE);
        start = next;
        continue;
      }
      const mayBeJson = !message || (message.container && !message.encoding);
      const objectEnd = mayBeJson ? this.#scanner.scan(bytes, start) : INVALID;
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
    const lines = editor.finish();
    const isSyslog = this.#format && messages[0]?.sender !== undefined;
    return isSyslog && describeFormat(this.settings.format) !== 'logfmt' ? this.#readPayloads(lines) : lines;
  }

  /** The text of each message, for the format. It is empty for JSON, and for all else that no format reads. */
  #textBounds(bytes: Buffer, messages: readonly Message[]): number[] {
    const bounds: number[] = [];
    for (let at = 0, listed = 0; at < bytes.length; ) {
      const message = messages[listed]?.start === at ? messages[listed++] : undefined;
      const [start, end] = [skipBom(bytes, at), message?.end ?? endOfLine(bytes, at)];
      const first = skipBlanks(bytes, start);
      const isJson = bytes[first] === OPEN_BRACE && this.#scanner.scan(bytes, start) === end;
      const isOther =
        message?.isText || message?.sender !== undefined || (message?.encoding ?? 'utf-8') !== 'utf-8';
      if (first >= end || isJson || isOther) bounds.push(start, start);
      else bounds.push(start, bytes[end - 1] === RETURN ? end - 1 : end);
      at = end + 1;
    }
    return bounds;
  }

  /** Reads the `msg` of syslog's records by the source's format. */
  #readPayloads(records: Buffer): Buffer {
    const layers = layersOf(this.settings.format);
    this.#payloads ??= { format: this.#create(['json', ...layers]), output: new ByteWriter(0) };
    const { format, output } = this.#payloads;
    const bounds: number[] = [];
    for (let at = 0; at < records.length; at = bounds[bounds.length - 1] + 1)
      bounds.push(at, endOfLine(records, at));
    format?.begin(records, bounds);
    output.clear();
    for (let index = 0; 2 * index < bounds.length; index++) {
      format?.write(output, index);
      output.byte(NEWLINE);
    }
    return output.written();
  }

  #create(option: FormatOption | undefined): Format | undefined {
    return createFormat(option, { ...this.settings, onMisfit: () => this.#countMisfit() });
  }

  #countMisfit(): void {
    const { counts, format, advise } = this.settings;
    if (counts) counts.unparsed++;
    if (!this.#hasAdvised)
      advise(
        'format',
        `some lines do not fit "format: ${describeFormat(format)}"; they are kept as text, and counted`,
      );
    this.#hasAdvised = true;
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

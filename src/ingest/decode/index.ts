// Turns each message into one line of JSON. A line that is a JSON object already stays as it is, byte for byte.
import { isUtf8 } from 'node:buffer';
import { NEWLINE, OPEN_BRACE, QUOTE, RETURN } from '../../json/ascii.js';
import type { ByteWriter } from '../../json/byte-writer.js';
import { Editor } from '../../json/editor.js';
import { Scanner } from '../../json/scanner.js';
import { endOfLine, INVALID, skipBlanks, skipBom } from '../../json/tokens.js';
import type { Levels } from '../../record/levels.js';
import { decode, decodeStrictly } from '../../support/encoding.js';
import type { Envelope, Facts, Input } from '../input.js';
import type { Redactor } from '../redact/redactor.js';
import { writeLogfmt } from './logfmt.js';
import { SyslogDecoder } from './syslog/index.js';
import { TextWriter } from './text.js';

const NEARLY_JSON =
  'some lines start like JSON but are not valid (NaN, a trailing comma, a cut end); they are kept as text, and their fields give no key';
const notIn = (encoding: string): string =>
  `some bytes are not ${encoding} and were kept as they are (a text line's in rawBase64); set the source's "encoding", such as latin1 or utf-16le`;

interface DecoderSettings {
  format: string | undefined;
  levels: Levels;
  /** Only asked what it would match. */
  redactor: Redactor;
  advise(topic: string, message: string): void;
}

export class Decoder {
  readonly #scanner = new Scanner([]);
  readonly #editor = new Editor();
  readonly #isLogfmt: boolean;
  readonly #text: TextWriter;
  readonly #syslog: SyslogDecoder;
  /** Of the input being decoded. */
  #allUtf8 = true;
  #defaultLevel = '';

  constructor(private readonly settings: DecoderSettings) {
    this.#isLogfmt = settings.format === 'logfmt';
    this.#text = new TextWriter(settings.levels);
    this.#syslog = new SyslogDecoder(this.#isLogfmt);
  }

  /** Advises on JSON lines that are not UTF-8. */
  checkEncoding(lines: Buffer): void {
    if (!isUtf8(lines)) this.settings.advise('encoding', notIn('utf-8'));
  }

  /** Blank lines are dropped, and their entries in a list of keys with them. */
  decode(
    { bytes, messages = [] }: Input,
    key: Envelope['key'],
    defaultLevel: string,
  ): { lines: Buffer; key: Envelope['key'] } {
    const editor = this.#editor.begin(bytes);
    const blanks = new Set<number>();
    this.#allUtf8 = isUtf8(bytes);
    if (!this.#allUtf8 && !messages.some(({ encoding }) => encoding))
      this.settings.advise('encoding', notIn('utf-8'));
    this.#defaultLevel = defaultLevel;
    this.#text.setTime(Date.now());
    for (let start = 0, index = 0, listed = 0; start < bytes.length; index++) {
      const message = messages[listed]?.start === start ? messages[listed++] : undefined;
      const mayBeJson = !message || (message.container && !message.encoding);
      const objectEnd = mayBeJson ? this.#scanner.scan(bytes, start) : INVALID;
      const end = message?.end ?? (bytes[objectEnd] === NEWLINE ? objectEnd : endOfLine(bytes, start));
      if (objectEnd !== end || bytes[end - 1] === RETURN) {
        const output = editor.replace(start, end + 1);
        const before = output.length;
        if (message) this.#writeMessage(output, bytes, start, end, message);
        else this.#writeLine(output, bytes, skipBom(bytes, start), end);
        if (output.length > before) output.byte(NEWLINE);
        else if (typeof key === 'object') blanks.add(index);
      }
      start = end + 1;
    }
    const kept = typeof key === 'object' ? key.filter((_, index) => !blanks.has(index)) : key;
    return { lines: editor.finish(), key: kept };
  }

  #writeLine(output: ByteWriter, bytes: Buffer, start: number, lineEnd: number): void {
    if (skipBlanks(bytes, start) === lineEnd) return;
    let end = lineEnd;
    if (this.#scanner.scan(bytes, start) === lineEnd) {
      while (bytes[end - 1] === RETURN) end--;
      output.copy(bytes, start, end);
    } else this.#writeText(output, bytes, start, bytes[end - 1] === RETURN ? end - 1 : end);
  }

  #writeMessage(output: ByteWriter, bytes: Buffer, start: number, end: number, facts: Facts): void {
    const { encoding = 'utf-8', sender } = facts;
    if (sender !== undefined) {
      const message = bytes.subarray(start, end);
      const isPlain = encoding === 'utf-8' && (this.#allUtf8 || isUtf8(message));
      const text = isPlain ? message.toString() : decodeStrictly(message, encoding);
      if (text === undefined) this.settings.advise('encoding', notIn(encoding));
      output.text(
        this.#syslog.record(
          text ?? decode(message, encoding),
          sender,
          text === undefined ? message : undefined,
        ),
      );
    } else if (encoding !== 'utf-8')
      this.#writeUndecodable(output, bytes.subarray(start, end), encoding, facts);
    else if (facts.isText || skipBlanks(bytes, start) < end)
      this.#writeText(output, bytes, start, end, facts);
  }

  #writeText(output: ByteWriter, bytes: Buffer, start: number, end: number, facts?: Facts): void {
    if (this.#writePairs(output, bytes, start, end, facts)) return;
    if (!this.#allUtf8 && !isUtf8(bytes.subarray(start, end)))
      this.#writeUndecodable(output, bytes.subarray(start, end), 'utf-8', facts);
    else {
      if (bytes[start] === OPEN_BRACE && bytes[start + 1] === QUOTE)
        this.settings.advise('json', NEARLY_JSON);
      this.#text.write(output, bytes, start, end, facts ? undefined : this.#defaultLevel, facts?.container);
    }
  }

  #writeUndecodable(output: ByteWriter, raw: Buffer, encoding: string, facts: Facts | undefined): void {
    this.settings.advise('encoding', notIn(encoding));
    const text = Buffer.from(decode(raw, encoding).replace(/^\ufeff/, ''));
    // A secret cannot be cut out of bytes in another encoding, so those that hold one are not kept.
    const kept = encoding === 'utf-8' || this.settings.redactor.redact(text) === text ? raw : undefined;
    this.#text.write(
      output,
      text,
      0,
      text.length,
      facts ? undefined : this.#defaultLevel,
      facts?.container,
      kept,
    );
  }

  /** Tells whether the message was logfmt, in a source of that format. */
  #writePairs(
    output: ByteWriter,
    bytes: Buffer,
    start: number,
    end: number,
    facts: Facts | undefined,
  ): boolean {
    if (!this.#isLogfmt || facts?.isText) return false;
    const before = output.length;
    const fit = writeLogfmt(output, bytes, start, end);
    if (fit !== 'open quote') return fit === 'whole';
    // Such a line is text, unless it has a secret field: then closing the quote is the surer way to redact it.
    const record = output.written().subarray(before);
    if (this.settings.redactor.redact(record) !== record) return true;
    output.length = before;
    return false;
  }
}

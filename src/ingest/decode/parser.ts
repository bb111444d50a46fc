// Applies a source's `format` to the messages of an input, and counts those that do not fit.
import { NEWLINE, OPEN_BRACE, RETURN } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { Scanner } from '../../json/scanner.js';
import { endOfLine, skipBlanks, skipBom } from '../../json/tokens.js';
import { RecordFacts } from '../../record/facts.js';
import { type Instant, readTime } from '../../record/time.js';
import type { SourceCounts } from '../counts.js';
import type { Message, Metadata } from '../input.js';
import { describeFormat, type Format, type FormatContext, type FormatOption, layersOf } from './format.js';
import { createFormat } from './formats.js';

export interface ParserSettings extends FormatContext {
  format: FormatOption | undefined;
  counts?: SourceCounts;
}

export class Parser {
  /** For each message of the input, where its text starts and ends. It is empty for JSON, and all else that no format reads. */
  bounds: number[] = [];
  readonly #format: Format | undefined;
  readonly #scanner = new Scanner([]);
  #facts: RecordFacts | undefined;
  #payloads: { format: Format | undefined; output: ByteWriter } | undefined;
  #now: Instant = { seconds: 0, nanos: 0 };
  #hasAdvised = false;

  constructor(private readonly settings: ParserSettings) {
    this.#format = this.#create(settings.format);
  }

  begin(bytes: Buffer, messages: readonly Message[]): void {
    if (!this.#format) return;
    const [bounds, nowMs]: [number[], number] = [[], Date.now()];
    for (let at = 0, listed = 0; at < bytes.length; ) {
      const message =
        listed < messages.length && messages[listed].start === at ? messages[listed++] : undefined;
      const start = skipBom(bytes, at);
      const end = message?.end ?? endOfLine(bytes, at);
      const first = skipBlanks(bytes, start);
      const isJson = bytes[first] === OPEN_BRACE && this.#scanner.scan(bytes, start) === end;
      if (first >= end || isJson || (message && !isPlainText(message))) bounds.push(start, start);
      else bounds.push(start, bytes[end - 1] === RETURN ? end - 1 : end);
      at = end + 1;
    }
    this.bounds = bounds;
    this.#now = { seconds: Math.floor(nowMs / 1000), nanos: (nowMs % 1000) * 1e6 };
    this.#hasAdvised = false;
    this.#format.begin(bytes, bounds);
  }

  /** Whether the message is for `write`. */
  reads(index: number): boolean {
    return 2 * index < this.bounds.length && this.bounds[2 * index] < this.bounds[2 * index + 1];
  }

  /** Writes the record, with no newline, if the message fits. */
  write(output: ByteWriter, index: number, { container, header, level }: Metadata = {}): boolean {
    const start = output.length;
    const given = container ?? header;
    const fits = this.#format?.write(output, index, (given && timeOf(given)) ?? this.#now) ?? false;
    if (!fits) this.#countMisfit();
    else if (level) this.#addLevel(output, start, level);
    return fits;
  }

  /** Reads the `msg` of a syslog source's records. Their decoder reads logfmt itself. */
  readPayloads(records: Buffer): Buffer {
    const option = this.settings.format;
    if (!this.#format || /^(json|logfmt)$/.test(describeFormat(option))) return records;
    this.#payloads ??= { format: this.#create(['json', ...layersOf(option)]), output: new ByteWriter(0) };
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

  /** A stack trace makes an error of the record at `start`, unless its format found a level. */
  #addLevel(output: ByteWriter, start: number, level: string): void {
    this.#facts ??= new RecordFacts({ fields: ['level'] });
    output.byte(NEWLINE);
    const facts = this.#facts.read(output.bytes, start);
    const hasLevel = facts.span(0) ?? facts.level();
    output.length -= '}\n'.length;
    output.text(hasLevel ? '}' : `,"level":${JSON.stringify(level)}}`);
  }

  #create(option: FormatOption | undefined): Format | undefined {
    return createFormat(option, { ...this.settings, onMisfit: () => this.#countMisfit() });
  }

  #countMisfit(): void {
    const { counts, format, advise } = this.settings;
    if (counts) counts.unparsed++;
    if (this.#hasAdvised) return;
    this.#hasAdvised = true;
    advise(
      'format',
      `some lines do not fit "format: ${describeFormat(format)}"; they are kept as text, and counted`,
    );
  }
}

const isPlainText = ({ isText, sender, encoding = 'utf-8' }: Message): boolean =>
  !isText && sender === undefined && encoding === 'utf-8';

function timeOf({ time }: { time: string }): Instant | undefined {
  const bytes = Buffer.from(time);
  return readTime(bytes, { start: 0, end: bytes.length });
}

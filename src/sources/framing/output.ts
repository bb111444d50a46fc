// What a framer gives out: records, refusals, and advice on the source's options.
import { isUtf8 } from 'node:buffer';
import type { Lines, Oversized } from '../../record/records.js';
import { levelShownIn } from '../../record/text-level.js';
import { textRecord, wrapText } from '../../record/wrap.js';
import type { Reporter } from '../../support/reporter.js';
import { formatSize, KiB } from '../../support/units.js';
import type { FramingOptions } from '../options.js';
import { type TextRules, textRules } from '../text-rules.js';
import { type ByteText, decodeText, encodeText, toBytes, toByteText } from './byte-text.js';
import { CONTAINER_FORMATS } from './container.js';
import { decode } from './encoding.js';
import type { StreamStart } from './framer.js';
import { jsonLines, looksLikeObject, NEEDS_NO_ESCAPE, quote } from './json.js';
import type { Line } from './line.js';
import { LineBuffer } from './line-buffer.js';
import { logfmtToJson } from './logfmt.js';

/** How much of a refused record is kept, as a dead letter. */
export const HEAD_BYTES = 64 * KiB;

const ADVICE = {
  nul: () =>
    'holds NUL bytes; those that start a line are skipped. If it is UTF-16, set "encoding: utf-16le"',
  bareCr: () => 'has CR without LF, which ends no line. If it is meant to, convert it: tr "\\r" "\\n"',
  gzip: () => 'is gzip, which is not unpacked here; pipe it through zcat, or name the .gz file to "run"',
  undecodable: (encoding) =>
    `has bytes that are not ${encoding}; they are kept in rawBase64. Check "encoding"`,
  wrappedLines: (format) => `is a container runtime's log; set "format: ${format}" to unwrap its lines`,
  foreignLine: (format) => `has lines that do not fit "format: ${format}"; they are kept as they are`,
  splitMultiline: () => 'has a multi-line record over maxRecord, which was split. Check "multiline.start"',
  slowMultiline: () =>
    'has lines on which "multiline.start" takes too long; each starts a record. Begin the expression with ^, and avoid .*',
  largeDocument: () => 'has pretty-printed JSON over maxRecord or 200,000 lines, which stays lines of text',
} satisfies Record<string, (setting: string) => string>;

/** The refusal of a record that starts with `head`. */
export function oversized(head: Buffer, origin: string, position: number, maxRecord: number): Oversized {
  return {
    head: Buffer.from(head.subarray(0, HEAD_BYTES)),
    reason: `${origin}: the record at byte ${position} is over maxRecord (${formatSize(maxRecord)})`,
  };
}

const factsOf = ({ time, stream, attrs }: NonNullable<Line['container']>): ByteText =>
  `"time":${quote(time)},"stream":"${stream}"${attrs ? `,"attrs":${attrs}` : ''}`;

export class Output {
  origin: string;
  readonly #subject: string | undefined;
  readonly #options: FramingOptions;
  readonly #report: Reporter;
  readonly #rules: TextRules;
  readonly #lines = new LineBuffer('latin1');
  readonly #refused: Oversized[] = [];

  constructor(options: FramingOptions, { origin, subject }: StreamStart, report: Reporter) {
    this.origin = origin;
    this.#subject = subject;
    this.#options = options;
    this.#report = report;
    this.#rules = textRules(options.text);
  }

  /** Whole lines that go out as they are. */
  lines(block: Buffer): void {
    this.#lines.addBytes(block);
  }

  record(line: Line): void {
    this.#lines.addText(`${this.#oneLine(line)}\n`);
  }

  refuse({ text, position }: Line): void {
    const head = toBytes(text.slice(0, HEAD_BYTES));
    this.#refused.push(oversized(head, this.origin, position, this.#options.maxRecord));
  }

  take(): Lines {
    const bytes = this.#lines.take();
    return this.#refused.length > 0 ? { bytes, oversized: this.#refused.splice(0) } : { bytes };
  }

  advise(topic: keyof typeof ADVICE, setting: string = this.#options.format): void {
    const subject = this.#subject ?? this.origin;
    this.#report.advise(topic, subject, `${subject} ${ADVICE[topic](setting)}`);
  }

  /** Says what a stream's first line shows to be amiss. */
  checkFormat(line: ByteText): void {
    if (line.startsWith('\x1f\x8b')) this.advise('gzip');
    else if (/\r[^\r\n]/.test(line)) this.advise('bareCr');
    for (const [format, unwrap] of Object.entries(CONTAINER_FORMATS)) {
      if (format !== this.#options.format && unwrap(line)) this.advise('wrappedLines', format);
    }
  }

  /** The record that keeps a line whose bytes are not text. */
  undecodable(bytes: Buffer, encoding: string): ByteText {
    this.advise('undecodable', encoding);
    const { levels, redactor } = this.#rules;
    const text = Buffer.from(decode(bytes, encoding));
    const redacted = redactor?.redact(text) ?? text;
    // A secret cannot be cut out of bytes in another encoding, so those that hold one are not kept.
    return encodeText(
      wrapText(redacted.toString(), levels, undefined, redacted === text ? bytes : undefined),
    );
  }

  #oneLine(line: Line): ByteText {
    const { text, container } = line;
    const lineEnd = text.indexOf('\n');
    if (this.#options.format === 'logfmt' && !looksLikeObject(text)) {
      const pairs = lineEnd < 0 ? text : `${text.slice(0, lineEnd)} stack=${quote(text.slice(lineEnd + 1))}`;
      const json = logfmtToJson(pairs) ?? this.#cutOffSecret(pairs);
      if (json) return json;
    }
    if (lineEnd >= 0) return (text.startsWith('{') && jsonLines(text)?.[0]) || this.#wrap(line);
    return !container || looksLikeObject(text) || !/[^ \t]/.test(text) ? text : this.#wrap(line);
  }

  /** A logfmt line that leaves a quote open is text, unless that would put a secret out of `redact`'s reach. */
  #cutOffSecret(pairs: ByteText): ByteText | undefined {
    const { redactor } = this.#rules;
    const json = redactor && logfmtToJson(`${pairs}"`);
    if (!json) return undefined;
    const bytes = toBytes(json);
    const redacted = redactor.redact(bytes);
    return redacted === bytes ? undefined : toByteText(redacted);
  }

  /** Text that is wrapped here, and not later like other lines, has several lines or a container's facts. */
  #wrap({ text: given, container }: Line): ByteText {
    const { levels, redactor } = this.#rules;
    const text = redactor && given.includes('{') ? toByteText(redactor.redact(toBytes(given))) : given;
    const isPlain = NEEDS_NO_ESCAPE.test(text);
    const message = isPlain ? text : decodeText(text);
    const level = levelShownIn(message, levels);
    const shown = level && encodeText(quote(level));
    const facts = container && factsOf(container);
    if (message === text || isUtf8(toBytes(text)))
      return textRecord(shown, isPlain ? `"${text}"` : JSON.stringify(text), undefined, facts);
    this.advise('undecodable', 'utf-8');
    return textRecord(shown, encodeText(quote(message)), toBytes(text), facts);
  }
}

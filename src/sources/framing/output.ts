// What a framer gives out: messages, refusals, and advice on the source's options.
import {
  type ContainerName,
  containerOf,
  describeFormat,
  isContainer,
  layersOf,
} from '../../ingest/decode/format.js';
import type { Reporter } from '../../support/reporter.js';
import type { FramingOptions } from '../options.js';
import type { ByteText } from './byte-text.js';
import { CONTAINER_FORMATS } from './container.js';
import type { StreamStart } from './framer.js';
import { InputBuilder, overMaxRecord } from './input-builder.js';
import { jsonLines, type Line } from './line.js';

const ADVICE = {
  nul: () =>
    'holds NUL bytes; those that start a line are skipped. If it is UTF-16, set "encoding: utf-16le"',
  bareCr: () => 'has CR without LF, which ends no line. If it is meant to, convert it: tr "\\r" "\\n"',
  gzip: () => 'is gzip, which is not unpacked here; pipe it through zcat, or name the .gz file to "run"',
  wrappedLines: (format) => `is a container runtime's log; set "format: ${format}" to unwrap its lines`,
  foreignLine: (format) => `has lines that do not fit "format: ${format}"; they are kept as they are`,
  splitMultiline: () => 'has a multi-line record over maxRecord, which was split. Check "multiline.start"',
  slowMultiline: () =>
    'has lines on which "multiline.start" takes too long; each starts a record. Begin the expression with ^, and avoid .*',
  largeDocument: () => 'has pretty-printed JSON over maxRecord or 200,000 lines, which stays lines of text',
} satisfies Record<string, (setting: string) => string>;

export class Output {
  origin: string;
  readonly input = new InputBuilder();

  constructor(
    private readonly options: FramingOptions,
    private readonly start: StreamStart,
    private readonly report: Reporter,
  ) {
    this.origin = start.origin;
  }

  message(line: Line): void {
    const { text, container, encoding, level } = line;
    const isJoined = !encoding && text.includes('\n');
    const json = isJoined && text.startsWith('{') ? jsonLines(text)?.[0] : undefined;
    if (json) this.input.add(json, container && line);
    else this.input.add(text, isJoined || container || encoding || level ? line : undefined);
  }

  refuse(head: Buffer, position: number, encoding?: string): void {
    this.input.refuse(head, overMaxRecord(this.origin, position, this.options.maxRecord), encoding);
  }

  advise(topic: keyof typeof ADVICE, setting = describeFormat(this.options.format)): void {
    const subject = this.start.subject ?? this.origin;
    this.report.advise(topic, subject, `${subject} ${ADVICE[topic](setting)}`);
  }

  /** Says what a stream's first line shows to be amiss. */
  checkFormat(line: ByteText): void {
    if (line.startsWith('\x1f\x8b')) this.advise('gzip');
    else if (/\r[^\r\n]/.test(line)) this.advise('bareCr');
    for (const [format, unwrap] of Object.entries(CONTAINER_FORMATS)) {
      if (format === containerOf(this.options.format) || !unwrap(line)) continue;
      const inner = layersOf(this.options.format).filter((layer) => !isContainer(layer));
      this.advise('wrappedLines', describeFormat([format as ContainerName, ...inner]));
    }
  }
}

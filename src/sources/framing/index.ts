// Bytes become messages in three steps: the cutter finds whole lines, they are decoded to UTF-8, and the
// demultiplexer unwraps and joins them. Usually they need none of that, and go out as one untouched block.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { containerOf } from '../../ingest/decode/format.js';
import type { Input } from '../../ingest/input.js';
import { decode, decodeStrictly } from '../../support/encoding.js';
import type { Reporter } from '../../support/reporter.js';
import { KiB } from '../../support/units.js';
import type { FramingOptions } from '../options.js';
import {
  type ByteText,
  encodeText,
  TEXT_PIECE_BYTES,
  toByteText,
  withoutBom,
  withoutCr,
} from './byte-text.js';
import { Demultiplexer, type DemultiplexerState } from './demultiplexer.js';
import type { Framer, StreamStart } from './framer.js';
import { UNFINISHED_TEXT_MS } from './line.js';
import { LineCutter } from './line-cutter.js';
import { newlineOf } from './newline.js';
import { Output } from './output.js';

/** A runtime's line holds up to 16 KiB of output, which Docker's escapes can make six times as long. */
const CONTAINER_OVERHEAD = 128 * KiB;
const BOM_BYTES = 3;

interface State {
  /** The one that a BOM named. */
  encoding?: string;
  /** The checkpoint stands inside a line that was refused. */
  skipping?: boolean;
  /** Checkpoints are stored with this name. */
  lanes?: DemultiplexerState;
}

export function createFramer(options: FramingOptions, start: StreamStart, report: Reporter): Framer {
  return new StreamFramer(options, start, report);
}

class StreamFramer implements Framer {
  readonly #output: Output;
  readonly #cutter: LineCutter;
  readonly #streams: Demultiplexer;
  #encoding = '';
  #sawLine = false;

  constructor(
    private readonly options: FramingOptions,
    start: StreamStart,
    report: Reporter,
  ) {
    const state = (start.state ?? {}) as State;
    const position = start.offset ?? 0;
    this.#output = new Output(options, start, report);
    this.#streams = new Demultiplexer(options, this.#output, position, state.lanes);
    const overhead = containerOf(options.format) ? CONTAINER_OVERHEAD : 0;
    this.#cutter = new LineCutter(options.maxRecord + overhead, {
      lines: (block, at) => this.#takeLines(block, at),
      tooLong: (head, at) => this.#refuse(head, at),
      nul: () => this.#output.advise('nul'),
    });
    this.#cutter.held.position = position;
    this.#cutter.skipping = state.skipping ?? false;
    this.#useEncoding(state.encoding);
  }

  get held(): number {
    const { held } = this.#cutter;
    return held.length + Math.max(0, held.position - this.#streams.start);
  }

  get state(): State | undefined {
    const encoding = this.#encoding === this.options.encoding ? undefined : this.#encoding;
    const { skipping, held } = this.#cutter;
    const lanes = this.#streams.stateAt(held.position);
    return encoding || skipping || lanes ? { encoding, skipping, lanes } : undefined;
  }

  push(chunk: Buffer, room?: number): Input {
    const { held } = this.#cutter;
    if (held.position === 0 && held.length < BOM_BYTES) {
      this.#useEncoding(getBOMEncoding(Buffer.concat([held.bytes, chunk.subarray(0, BOM_BYTES)])));
    }
    this.#cutter.push(chunk, room);
    return this.#output.input.take();
  }

  idle(idleMs: number): Input {
    const { held } = this.#cutter;
    if (held.length > 0) {
      const unfinished = this.#lenientText(held.bytes);
      if (this.#streams.isDue(unfinished, idleMs)) this.#cutter.finishLine();
      else if (!this.#sawLine && idleMs >= UNFINISHED_TEXT_MS) this.#output.checkFormat(unfinished);
    }
    // An unfinished line may yet turn out to belong to the lines before it.
    if (held.length === 0 || idleMs >= UNFINISHED_TEXT_MS)
      this.#streams.each((stream) => stream.idle(idleMs));
    return this.#output.input.take();
  }

  rotate(origin: string): Input {
    this.#cutter.finishLine();
    this.#streams.each((stream) => stream.rotate());
    this.#cutter.held.position = 0;
    this.#cutter.skipping = false;
    this.#output.origin = origin;
    this.#useEncoding(undefined);
    return this.#output.input.take();
  }

  end(): Input {
    this.#cutter.finishLine();
    this.#streams.each((stream) => stream.flush());
    return this.#output.input.take();
  }

  #useEncoding(named: string | null | undefined): void {
    this.#encoding = named ?? this.options.encoding;
    this.#cutter.newline = newlineOf(this.#encoding);
  }

  #lenientText(bytes: Buffer): ByteText {
    return this.#encoding === 'utf-8' ? toByteText(bytes) : encodeText(decode(bytes, this.#encoding));
  }

  #refuse(head: Buffer, position: number): void {
    this.#streams.each((stream) => stream.flush());
    this.#output.refuse(head, position, this.#encoding);
  }

  #takeLines(block: Buffer, position: number): void {
    let mayOpenArray = false;
    if (!this.#sawLine || position === 0) {
      this.#sawLine = true;
      const firstLine = withoutBom(
        this.#lenientText(block.subarray(0, this.#cutter.newline.firstEnd(block, 0))),
      );
      this.#output.checkFormat(withoutCr(firstLine.slice(0, -1)));
      mayOpenArray = firstLine.startsWith('[');
    }
    if (this.#encoding === 'utf-8' && !mayOpenArray && this.#needNoWork(block)) {
      this.#output.input.addLines(block);
      return;
    }
    for (let at = 0; at < block.length; ) {
      const end = this.#cutter.newline.firstEnd(block, at + TEXT_PIECE_BYTES) || block.length;
      const piece = block.subarray(at, end);
      const utf8 = this.#toUtf8(piece);
      if (utf8 && !mayOpenArray && this.#needNoWork(utf8)) this.#output.input.addLines(utf8);
      else this.#visitLines(piece, utf8, position + at);
      at = end;
    }
  }

  /** Without `utf8`, some line in `block` cannot be decoded, and each is tried alone. */
  #visitLines(block: Buffer, utf8: Buffer | undefined, position: number): void {
    const text = utf8 && toByteText(utf8);
    const { newline } = this.#cutter;
    for (let at = 0, textAt = 0; at < block.length; ) {
      const textEnd = text?.indexOf('\n', textAt) ?? 0;
      const end = utf8 === block ? textEnd + 1 : newline.firstEnd(block, at);
      if (text) this.#streams.add(text.slice(textAt, textEnd), position + at);
      else this.#decodeLine(block.subarray(at, end - newline.width), position + at);
      at = end;
      textAt = textEnd + 1;
    }
    this.#streams.settle();
  }

  /** UTF-8 itself is checked later, along with the JSON. */
  #toUtf8(bytes: Buffer): Buffer | undefined {
    if (this.#encoding === 'utf-8') return bytes;
    const text = decodeStrictly(bytes, this.#encoding);
    return text === undefined ? undefined : Buffer.from(text);
  }

  #decodeLine(bytes: Buffer, position: number): void {
    const utf8 = this.#toUtf8(bytes);
    if (utf8) this.#streams.add(toByteText(utf8), position);
    else this.#streams.addAlone({ text: toByteText(bytes), position, encoding: this.#encoding });
  }

  #needNoWork(lines: Buffer): boolean {
    if (this.#streams.visitsEveryLine || this.#streams.start !== Infinity) return false;
    return !lines.includes('{\n') && !(lines.includes(0x0d) && lines.includes('{\r\n'));
  }
}

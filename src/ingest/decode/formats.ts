// Builds the format that an option names. The containers' layers are not here: framing unwraps them.
import { expressionOf } from '../../conditions/matches.js';
import { CLOSE_BRACE, NEWLINE, RETURN } from '../../json/ascii.js';
import type { ByteWriter } from '../../json/byte-writer.js';
import { compactJson } from '../../json/compact.js';
import { Scanner } from '../../json/scanner.js';
import {
  type Format,
  type FormatContext,
  type FormatOption,
  isContainer,
  type Layer,
  layersOf,
} from './format.js';
import { writeLogfmt } from './logfmt.js';
import { NestedFormat } from './nested.js';
import { PatternFormat } from './pattern/index.js';
import { PRESETS } from './pattern/presets.js';

/** Undefined if the option leaves text as it is. */
export function createFormat(option: FormatOption | undefined, context: FormatContext): Format | undefined {
  const formats = layersOf(option).flatMap((layer) => formatOf(layer, context) ?? []);
  return formats.length === 0
    ? undefined
    : formats.reduceRight((inner, outer) => new NestedFormat(outer, inner, context.onMisfit));
}

function formatOf(layer: Layer, context: FormatContext): Format | undefined {
  if (typeof layer === 'object') {
    const { source, flags } = expressionOf(layer.pattern);
    return new PatternFormat(
      { rules: [{ pattern: source, flags, types: layer.types }], isPreset: false },
      context,
    );
  }
  if (layer === 'auto' || isContainer(layer)) return undefined;
  if (layer === 'json') return oneAtATime(writeJson);
  if (layer !== 'logfmt') return new PatternFormat({ rules: PRESETS[layer], isPreset: true }, context);
  return oneAtATime((output, bytes, start, end) => {
    const before = output.length;
    const fit = writeLogfmt(output, bytes, start, end);
    // A line with an open quote is text, unless it has a secret field: closing the quote is the surer way to redact it.
    if (fit === 'open quote' && !context.holdsSecret(output.written().subarray(before)))
      output.length = before;
  });
}

/** `write` writes nothing for a message that does not fit. */
function oneAtATime(write: (output: ByteWriter, bytes: Buffer, start: number, end: number) => void): Format {
  let batch: { bytes: Buffer; bounds: readonly number[] };
  return {
    begin(bytes, bounds) {
      batch = { bytes, bounds };
    },
    write(output, index) {
      const before = output.length;
      write(output, batch.bytes, batch.bounds[2 * index], batch.bounds[2 * index + 1]);
      return output.length > before;
    },
  };
}

const lineScanner = new Scanner([]);
const scanner = new Scanner([], { multiline: true });

function writeJson(output: ByteWriter, bytes: Buffer, start: number, end: number): void {
  // The usual text is one line, and needs no buffer of its own.
  if (bytes[end - 1] === CLOSE_BRACE && lineScanner.scan(bytes, start) === end)
    return void output.copy(bytes, start, end);
  const text = bytes.subarray(start, end);
  if (scanner.scan(text, 0) !== text.length) return;
  const compact = text.includes(NEWLINE) || text.includes(RETURN) ? compactJson(text)?.subarray(0, -1) : text;
  if (compact) output.copy(compact);
}

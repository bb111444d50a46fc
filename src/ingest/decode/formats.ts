// Builds the format that an option names. The containers' layers are not here: framing unwraps them.
import { isUtf8 } from 'node:buffer';
import { expressionOf } from '../../conditions/matches.js';
import { CLOSE_BRACE, NEWLINE, RETURN } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { compactJson } from '../../json/compact.js';
import { Scanner } from '../../json/scanner.js';
import { KiB } from '../../support/units.js';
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
    : formats.reduceRight((inner, outer) => new NestedFormat(outer, inner, context));
}

function formatOf(layer: Layer, context: FormatContext): Format | undefined {
  if (typeof layer === 'object') {
    const { source, flags } = expressionOf(layer.pattern);
    const rules = [{ pattern: source, flags, types: layer.types }];
    return onValidText(new PatternFormat({ rules, isPreset: false }, context));
  }
  if (layer === 'auto' || isContainer(layer)) return undefined;
  if (layer === 'json') return oneAtATime(writeJson);
  if (layer !== 'logfmt')
    return onValidText(new PatternFormat({ rules: PRESETS[layer], isPreset: true }, context));
  return oneAtATime((output, bytes, start, end) => {
    const before = output.length;
    const fit = writeLogfmt(output, bytes, start, end);
    // A line with an open quote is text, unless it has a secret field: closing the quote is the surer way to redact it.
    if (fit === 'open quote' && !context.holdsSecret(output.written().subarray(before)))
      output.length = before;
  });
}

/** In Latin-1 text, what may be one character of UTF-8. */
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
/** An escape is four times as long as its byte, so a longer message is left as it is, and fits no pattern. */
const MAX_ESCAPED_BYTES = 64 * KiB;

const escapeInvalid = (latin1: string): string =>
  latin1.replace(SEQUENCE, (found) => {
    const bytes = Buffer.from(found, 'latin1');
    return isUtf8(bytes) ? found : bytes.toString('hex').toUpperCase().replace(/../g, '\\x$&');
  });

/**
 * Shows a format each byte that is not UTF-8 as an escape, as nginx's access log does. Otherwise one such byte,
 * which any visitor can send, would keep a line from its fields, and so from the `redact` that names them.
 */
function onValidText(format: Format): Format {
  const texts = new ByteWriter(0);
  return {
    begin(bytes, bounds) {
      if (isUtf8(bytes)) return format.begin(bytes, bounds);
      const moved: number[] = [];
      texts.clear();
      for (let at = 0; at < bounds.length; at += 2) {
        const text = bytes.subarray(bounds[at], bounds[at + 1]);
        moved.push(texts.length);
        if (text.length > MAX_ESCAPED_BYTES || isUtf8(text)) texts.copy(text);
        else texts.text(escapeInvalid(text.toString('latin1')), 'latin1');
        moved.push(texts.length);
        texts.byte(NEWLINE);
      }
      format.begin(texts.written(), moved);
    },
    write: format.write.bind(format),
  };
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

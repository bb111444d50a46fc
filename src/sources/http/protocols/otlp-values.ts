// Writes OTLP's AnyValue and KeyValue as the plain JSON that they stand for.
import { CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, OPEN_BRACE, OPEN_BRACKET } from '../../../json/ascii.js';
import type { ByteWriter } from '../../../json/byte-writer.js';
import { ANY_VALUE, ARRAY, KEY_VALUE, PAIRS } from '../../../protobuf/otlp.js';
import { type Field, headOf, Malformed, type Reader } from '../../../protobuf/reader.js';

/** Protobuf's own parsers stop at 100 nested messages, which is fewer levels than this. */
const MAX_DEPTH = 100;
const JSON_SCALAR = /^(-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|true|false)$/;

/** Writes `"key":value`. */
export function writePair(reader: Reader, pair: number, out: ByteWriter, depth = 0): void {
  const cursor = reader.open(pair, KEY_VALUE);
  let field = cursor.next();
  const key = field?.number === 1 ? cursor.at : headOf(reader, pair, KEY_VALUE);
  if (key === undefined) out.text('""');
  else reader.writeString(key, out);
  out.byte(COLON);
  const start = out.length;
  for (; field; field = cursor.next())
    if (field.number === 2 && out.length === start) writeValue(reader, cursor.at, out, depth);
  if (out.length === start) out.text('null');
}

function writeValue(reader: Reader, value: number, out: ByteWriter, depth: number): void {
  const start = out.length;
  const cursor = reader.open(value, ANY_VALUE);
  for (let field = cursor.next(); field; field = cursor.next()) {
    out.length = start;
    writeChoice(reader, field, cursor.at, out, depth);
  }
  if (out.length === start) out.text('null');
}

/** Writes the one field that an AnyValue has. */
export function writeChoice(reader: Reader, field: Field, at: number, out: ByteWriter, depth = 0): void {
  if (field.type === 'string') reader.writeString(at, out);
  else if (field.type === 'message') writeList(reader, at, field.name === 'kvlistValue', out, depth + 1);
  else {
    const text = reader.scalar(at, field.type);
    // NaN and the infinities are no JSON numbers.
    if (field.type === 'bytes' || !JSON_SCALAR.test(text)) out.text(JSON.stringify(text));
    else for (let index = 0; index < text.length; index++) out.byte(text.charCodeAt(index));
  }
}

function writeList(reader: Reader, list: number, hasKeys: boolean, out: ByteWriter, depth: number): void {
  if (depth > MAX_DEPTH) throw new Malformed(`a value more than ${MAX_DEPTH} levels deep`, list);
  out.byte(hasKeys ? OPEN_BRACE : OPEN_BRACKET);
  const start = out.length;
  for (const cursor = reader.open(list, hasKeys ? PAIRS : ARRAY); cursor.next(); ) {
    if (out.length > start) out.byte(COMMA);
    if (hasKeys) writePair(reader, cursor.at, out, depth);
    else writeValue(reader, cursor.at, out, depth);
  }
  out.byte(hasKeys ? CLOSE_BRACE : CLOSE_BRACKET);
}

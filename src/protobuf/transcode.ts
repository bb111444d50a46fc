// Between protobuf's two encodings, so that the code around a protocol need know only its JSON.
import { isUtf8 } from 'node:buffer';
import { PbfWriter } from 'pbf';
import { ByteWriter } from '../json/byte-writer.js';
import { BinaryReader, wireTypeOf } from './binary-reader.js';
import { JsonReader } from './json-reader.js';
import type { Field, Reader, Schema } from './reader.js';

const text = new ByteWriter(0);

export function toBinary(json: Buffer, schema: Schema): Buffer {
  // A parser refuses a whole message for one string that is not UTF-8.
  const reader = new JsonReader(isUtf8(json) ? json : Buffer.from(json.toString()));
  const out = new PbfWriter(Buffer.allocUnsafe(json.length));
  writeFields(reader, reader.root, schema, out);
  const { buffer, byteOffset, length } = out.finish();
  return Buffer.from(buffer, byteOffset, length);
}

function writeFields(reader: Reader, message: number, schema: Schema, out: PbfWriter): void {
  const cursor = reader.open(message, schema);
  for (let field = cursor.next(); field; field = cursor.next()) {
    const { number, type, inner } = field;
    if (inner) out.writeMessage(number, () => writeFields(reader, cursor.at, inner(), out), undefined);
    else if (type === 'string') {
      text.clear();
      reader.writeText(cursor.at, text);
      out.writeBytesField(number, text.written());
    } else writeScalar(field, reader.scalar(cursor.at, type), out);
  }
}

function writeScalar({ number, type }: Field, value: string, out: PbfWriter): void {
  if (type === 'bool') out.writeBooleanField(number, value === 'true');
  else if (type === 'double') out.writeDoubleField(number, Number(value));
  else if (type === 'int' && Number.isSafeInteger(Number(value))) out.writeVarintField(number, Number(value));
  else if (type === 'int' || type === 'fixed64')
    writeExactly(number, type, BigInt.asUintN(64, BigInt(value)), out);
  else out.writeBytesField(number, Buffer.from(value, type === 'id' ? 'hex' : 'base64'));
}

/** The library takes only doubles, which would round an id or a time in nanoseconds. */
function writeExactly(number: number, type: 'int' | 'fixed64', value: bigint, out: PbfWriter): void {
  out.writeTag(number, wireTypeOf({ type }));
  if (type === 'fixed64') {
    for (const half of [value, value >> 32n]) out.writeFixed32(Number(BigInt.asUintN(32, half)));
    return;
  }
  out.realloc(10);
  for (; value > 0x7fn; value >>= 7n) out.buf[out.pos++] = Number(value & 0x7fn) | 0x80;
  out.buf[out.pos++] = Number(value);
}

/** For small messages with no repeated fields. */
export function toObject(binary: Buffer, schema: Schema): object {
  const reader = new BinaryReader(binary);
  const objectAt = (message: number, shape: Schema): object => {
    const object: Record<string, unknown> = {};
    const cursor = reader.open(message, shape);
    for (let field = cursor.next(); field; field = cursor.next()) {
      const value = field.inner ? objectAt(cursor.at, field.inner()) : reader.scalar(cursor.at, field.type);
      object[field.name] = field.type === 'int' ? Number(value) : value;
    }
    return object;
  };
  return objectAt(reader.root, schema);
}

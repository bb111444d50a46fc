// Reads a protobuf message in either of its encodings, binary or JSON, so that each protocol is written once.
// Nothing is parsed into objects, which could take many times a body's size: a value is known by its offset.
import type { ByteWriter } from '../json/byte-writer.js';

/** `id` is bytes that OTLP's JSON gives in hex. */
export type FieldType = 'message' | 'string' | 'bytes' | 'id' | 'int' | 'bool' | 'fixed64' | 'double';

export interface Field {
  name: string;
  number: number;
  type: FieldType;
  /** The schema of a message. It is a function, since messages may hold each other. */
  inner: (() => Schema) | undefined;
}

export interface Schema {
  fields: readonly Field[];
  byNumber: readonly (Field | undefined)[];
}

export function schemaOf(fields: Record<string, [number: number, type: FieldType | (() => Schema)]>): Schema {
  const list = Object.entries(fields).map(
    ([name, [number, type]]): Field =>
      typeof type === 'string'
        ? { name, number, type, inner: undefined }
        : { name, number, type: 'message', inner: type },
  );
  const byNumber: Field[] = [];
  for (const field of list) byNumber[field.number] = field;
  return { fields: list, byNumber };
}

/** Goes through a schema's fields in one message, and stops at each value of a repeated one. */
export interface Cursor {
  /** The offset of the field's value. */
  readonly at: number;
  next(): Field | undefined;
}

export interface Reader {
  /** The offset of the outermost message. */
  readonly root: number;
  open(message: number, schema: Schema): Cursor;
  /** Any value but a message, as text: a number in decimal, bytes in base64, an id in hex. */
  scalar(at: number, type: FieldType): string;
  /** Writes a string's content. */
  writeText(at: number, out: ByteWriter): void;
  /** Writes a string as JSON. */
  writeString(at: number, out: ByteWriter): void;
}

/** What is wrong with a body. */
export class Malformed extends Error {
  constructor(problem: string, at: number) {
    super(`${problem} at byte ${at}`);
  }
}

/** The offset of field 1, wherever it stands, for messages in which it describes the others. */
export function headOf(reader: Reader, message: number, schema: Schema): number | undefined {
  const cursor = reader.open(message, schema);
  for (let field = cursor.next(); field; field = cursor.next()) if (field.number === 1) return cursor.at;
  return undefined;
}

/** The offsets of a repeated field's values. */
export function* valuesOf(reader: Reader, message: number, schema: Schema, name: string): Generator<number> {
  const cursor = reader.open(message, schema);
  for (let field = cursor.next(); field; field = cursor.next()) if (field.name === name) yield cursor.at;
}

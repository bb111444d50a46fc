// Protobuf's binary encoding. The library checks no bounds, so each value is checked here before it is read.
import { PbfReader } from 'pbf';
import { QUOTE } from '../json/ascii.js';
import type { ByteWriter } from '../json/byte-writer.js';
import { type Cursor, type Field, type FieldType, Malformed, type Reader, type Schema } from './reader.js';

const VARINT = 0;
const FIXED_64 = 1;
const LENGTH_DELIMITED = 2;
const FIXED_32 = 5;

export function wireTypeOf({ type }: Pick<Field, 'type'>): number {
  if (type === 'int' || type === 'bool') return VARINT;
  return type === 'fixed64' || type === 'double' ? FIXED_64 : LENGTH_DELIMITED;
}

class BinaryCursor implements Cursor {
  at = 0;

  constructor(
    private readonly pbf: PbfReader,
    private readonly schema: Schema,
    private position: number,
    private readonly end: number,
  ) {}

  next(): Field | undefined {
    const { pbf } = this;
    while (this.position < this.end) {
      pbf.pos = this.position;
      const tag = pbf.readVarint();
      const field = this.schema.byNumber[tag >>> 3];
      const wireType = tag & 7;
      const fits = field
        ? wireType === wireTypeOf(field)
        : wireType <= LENGTH_DELIMITED || wireType === FIXED_32;
      if (tag < 8 || !fits) throw new Malformed('an unexpected protobuf field', this.position);
      this.at = pbf.pos;
      pbf.skip(tag);
      this.position = pbf.pos;
      if (!(pbf.pos > this.at && pbf.pos <= this.end))
        throw new Malformed('a protobuf field that is cut short', this.at);
      if (field) return field;
    }
    return undefined;
  }
}

export class BinaryReader implements Reader {
  /** It alone has no length before it. */
  readonly root = -1;
  readonly #pbf: PbfReader;

  constructor(private readonly bytes: Buffer) {
    this.#pbf = new PbfReader(bytes);
  }

  open(message: number, schema: Schema): Cursor {
    if (message === this.root) return new BinaryCursor(this.#pbf, schema, 0, this.bytes.length);
    const end = this.#enter(message);
    return new BinaryCursor(this.#pbf, schema, this.#pbf.pos, end);
  }

  scalar(at: number, type: FieldType): string {
    const { bytes } = this;
    if (type === 'fixed64') return String(bytes.readBigUInt64LE(at));
    if (type === 'double') return String(bytes.readDoubleLE(at));
    if (type === 'int') return this.#integer(at);
    if (type === 'bool') return String(bytes[at] !== 0);
    const end = this.#enter(at);
    return bytes.toString(type === 'id' ? 'hex' : type === 'bytes' ? 'base64' : 'utf8', this.#pbf.pos, end);
  }

  writeText(at: number, out: ByteWriter): void {
    const end = this.#enter(at);
    out.copy(this.bytes, this.#pbf.pos, end);
  }

  writeString(at: number, out: ByteWriter): void {
    const end = this.#enter(at);
    out.byte(QUOTE);
    out.escaped(this.bytes, this.#pbf.pos, end);
    out.byte(QUOTE);
  }

  /** Moves past a value's length, and gives its end. */
  #enter(at: number): number {
    this.#pbf.pos = at;
    return this.#pbf.readVarint() + this.#pbf.pos;
  }

  #integer(at: number): string {
    this.#pbf.pos = at;
    const number = this.#pbf.readVarint(true);
    if (Number.isSafeInteger(number)) return String(number);
    // The library rounds to a double, which would change an id.
    const groups = this.bytes.subarray(at, this.#pbf.pos);
    const exact = groups.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
    return String(BigInt.asIntN(64, exact));
  }
}

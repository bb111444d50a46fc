// Protobuf's JSON encoding, and other JSON bodies. The body is checked first, so walking it need check only types.
import { COMMA, INVALID, OPEN_BRACE, OPEN_BRACKET, QUOTE } from '../json/ascii.js';
import type { ByteWriter } from '../json/byte-writer.js';
import { opensContainer, skipContainer } from '../json/containers.js';
import { bytesOf, skipBlanks, skipBom, skipPlain, skipScalar, textOf, viewOf } from '../json/tokens.js';
import { type Cursor, type Field, Malformed, type Reader, type Schema } from './reader.js';

const LETTER_N = 0x6e;

/** Goes through the members of an object, or the elements of an array. */
class Items {
  /** The offsets of the item's name, if it has one, and of its value. */
  name = INVALID;
  at = INVALID;

  constructor(
    private readonly reader: JsonReader,
    private readonly container: number,
  ) {}

  next(): boolean {
    const { reader, container } = this;
    const { bytes } = reader;
    let at = reader.tokenAt(this.at === INVALID ? container + 1 : reader.endOf(this.at));
    // Each kind of bracket is closed by the character two above it.
    if (bytes[at] === bytes[container] + 2) {
      reader.noteEnd(container, at + 1);
      return false;
    }
    if (bytes[at] === COMMA) at = reader.tokenAt(at + 1);
    this.name = at;
    this.at = bytes[container] === OPEN_BRACE ? reader.tokenAt(reader.tokenAt(reader.endOf(at)) + 1) : at;
    return true;
  }
}

class JsonCursor implements Cursor {
  at = 0;
  private field: Field | undefined;
  /** Those of `field`, if it is repeated. */
  private elements: Items | undefined;

  constructor(
    private readonly reader: JsonReader,
    private readonly schema: Schema,
    private readonly members: Items,
  ) {}

  next(): Field | undefined {
    const { reader, members } = this;
    for (;;) {
      if (this.elements?.next()) {
        this.at = this.elements.at;
        return this.field;
      }
      this.elements = undefined;
      if (!members.next()) return undefined;
      const field = fieldNamed(reader, members.name, this.schema);
      const first = reader.bytes[members.at];
      if (!field || first === LETTER_N) continue;
      this.field = field;
      this.at = members.at;
      if (field.type === 'message' && first === OPEN_BRACKET) this.elements = reader.elements(members.at);
      else if (
        field.type === 'string' ? first === QUOTE : opensContainer(first) === (field.type === 'message')
      )
        return field;
      else throw new Malformed(`a "${field.name}" of the wrong type`, members.at);
    }
  }
}

function fieldNamed(reader: JsonReader, at: number, { fields }: Schema): Field | undefined {
  const { bytes } = reader;
  for (const field of fields) {
    const { name } = field;
    if (bytes[at + name.length + 1] !== QUOTE) continue;
    let length = 0;
    while (length < name.length && bytes[at + 1 + length] === name.charCodeAt(length)) length++;
    if (length === name.length) return field;
  }
  // Protobuf's parsers also take the names as the .proto file spells them.
  const name = reader.scalar(at).replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return fields.find((field) => field.name === name);
}

export class JsonReader implements Reader {
  readonly root: number;
  readonly #view: DataView;
  /** The value that was last passed, so that the items around it need not pass it again. */
  #passed = INVALID;
  #passedEnd = INVALID;

  constructor(readonly bytes: Buffer) {
    this.#view = viewOf(bytes);
    this.root = this.tokenAt(skipBom(bytes, 0));
    const end = bytes[this.root] === OPEN_BRACE ? this.endOf(this.root) : INVALID;
    if (end === INVALID || this.tokenAt(end) < bytes.length) throw new Malformed('no valid JSON object', 0);
  }

  /** Unknown fields are ignored, so without this any JSON would be acknowledged, and nothing of it kept. */
  expect(schema: Schema): void {
    const members = this.members(this.root);
    let isEmpty = true;
    for (; members.next(); isEmpty = false) if (fieldNamed(this, members.name, schema)) return;
    if (!isEmpty) throw new Error(`it has no "${schema.fields[0].name}"; plain records go to /logs`);
  }

  open(message: number, schema: Schema): Cursor {
    return new JsonCursor(this, schema, this.members(message));
  }

  members(at: number): Items {
    if (this.bytes[at] !== OPEN_BRACE) throw new Malformed('no object', at);
    return new Items(this, at);
  }

  elements(at: number): Items {
    if (this.bytes[at] !== OPEN_BRACKET) throw new Malformed('no array', at);
    return new Items(this, at);
  }

  scalar(at: number): string {
    return textOf(this.bytes, { start: at, end: this.endOf(at) });
  }

  writeText(at: number, out: ByteWriter): void {
    const { bytes } = this;
    const stop = skipPlain(this.#view, at + 1, bytes.length);
    if (bytes[stop] === QUOTE) out.copy(bytes, at + 1, stop);
    else out.copy(bytesOf(bytes, { start: at, end: this.endOf(at) }));
  }

  /** Any other value is written too, as it stands. */
  writeString(at: number, out: ByteWriter): void {
    out.copy(this.bytes, at, this.endOf(at));
  }

  endOf(at: number): number {
    if (at === this.#passed) return this.#passedEnd;
    const { bytes } = this;
    const view = this.#view;
    this.noteEnd(
      at,
      opensContainer(bytes[at]) ? skipContainer(bytes, view, at, true) : skipScalar(bytes, view, at),
    );
    return this.#passedEnd;
  }

  noteEnd(at: number, end: number): void {
    this.#passed = at;
    this.#passedEnd = end;
  }

  tokenAt(at: number): number {
    return skipBlanks(this.bytes, at, true);
  }
}

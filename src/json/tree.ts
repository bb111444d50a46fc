// A record as a tree of pieces of its own bytes, for edits that move fields about. A container is opened only
// when an edit looks inside it, and what no edit touches comes out as it went in, blanks and escapes included.
import { COMMA, OPEN_BRACKET } from './ascii.js';
import { ByteCache } from './byte-cache.js';
import { opensContainer, skipContainer, skipName } from './containers.js';
import { type Span, skipBlanks, skipScalar, skipString, textOf, viewOf } from './tokens.js';

const MAX_DEPTH = 200;
export const MAX_MEMBERS = 200_000;

/** A run of the record's bytes, new JSON text, or a `Blank` that stands for text to be supplied later. */
export type Piece<Blank> = Span | string | { blank: Blank };

export interface Value<Blank> {
  /** Its JSON, for as long as it is not opened. */
  json: Piece<Blank>;
  opened: Container<Blank> | undefined;
}

/** A field, or an element of an array. */
export interface Member<Blank> {
  /** The comma before it, with its blanks. It is not written before the first member. */
  comma: Piece<Blank>;
  /** Empty in an array, as are the next two. */
  name: string;
  quotedName: Piece<Blank>;
  colon: Piece<Blank>;
  value: Value<Blank>;
}

export interface Container<Blank> {
  isArray: boolean;
  depth: number;
  /** All before the first member, and all after the last. */
  head: Piece<Blank>;
  members: Member<Blank>[];
  tail: Piece<Blank>;
}

export const isSpan = <Blank>(piece: Piece<Blank>): piece is Span =>
  typeof piece === 'object' && 'start' in piece;

export const newValue = <Blank>(json: Piece<Blank>): Value<Blank> => ({ json, opened: undefined });

/** A new member. It has no name in an array. */
export function memberOf<Blank>(name: string | undefined, value: Value<Blank>): Member<Blank> {
  if (name === undefined) return { comma: ',', name: '', quotedName: '', colon: '', value };
  return { comma: ',', name, quotedName: JSON.stringify(name), colon: ':', value };
}

export function containerOf<Blank>(members: Member<Blank>[], isArray = false): Value<Blank> {
  const [head, tail] = isArray ? '[]' : '{}';
  return { json: '', opened: { isArray, depth: 0, head, members, tail } };
}

const names = new ByteCache<string>();

function nameAt(bytes: Buffer, view: DataView, span: Span): string {
  let name = names.get(0, view, span.start, span.end);
  if (name === undefined) {
    name = textOf(bytes, span);
    if (names.full) names.clear();
    names.add(0, view, span.start, span.end, name);
  }
  return name;
}

export class RecordTree<Blank = never> {
  readonly root: Container<Blank>;
  /** Where each container stood that was opened, besides the root. */
  readonly opened: Span[] = [];
  readonly #view: DataView;
  #members = 0;

  /** The record must be valid. Its first and last pieces reach to the ends of `line`. */
  constructor(
    private readonly bytes: Buffer,
    line: Span,
    view = viewOf(bytes),
  ) {
    this.#view = view;
    this.root = this.#read(line, 0);
  }

  /** Undefined if the value is no container. Throws a RangeError past the limits of depth and size. */
  open(value: Value<Blank>, parent: Container<Blank>): Container<Blank> | undefined {
    const { json } = value;
    if (value.opened || !isSpan(json) || !opensContainer(this.bytes[json.start])) return value.opened;
    if (parent.depth === MAX_DEPTH) throw new RangeError(`a record is nested over ${MAX_DEPTH} deep`);
    value.opened = this.#read(json, parent.depth + 1);
    this.opened.push(json);
    return value.opened;
  }

  /** The edited record. Runs of bytes that still follow one another are joined, and so are texts. */
  pieces(): Piece<Blank>[] {
    const pieces: Piece<Blank>[] = [];
    const add = (piece: Piece<Blank>): void => {
      const last = pieces[pieces.length - 1];
      if (piece === '') return;
      if (typeof piece === 'string' && typeof last === 'string') pieces[pieces.length - 1] += piece;
      else if (!isSpan(piece)) pieces.push(piece);
      else if (isSpan(last) && last.end === piece.start) last.end = piece.end;
      else pieces.push({ start: piece.start, end: piece.end });
    };
    const addContainer = ({ head, members, tail }: Container<Blank>): void => {
      add(head);
      members.forEach(({ comma, quotedName, colon, value }, index) => {
        if (index > 0) add(comma);
        add(quotedName);
        add(colon);
        if (value.opened) addContainer(value.opened);
        else add(value.json);
      });
      add(tail);
    };
    addContainer(this.root);
    return pieces;
  }

  #read(span: Span, depth: number): Container<Blank> {
    const { bytes } = this;
    const view = this.#view;
    const opening = skipBlanks(bytes, span.start);
    const isArray = bytes[opening] === OPEN_BRACKET;
    const first = skipBlanks(bytes, opening + 1);
    const members: Member<Blank>[] = [];
    let end = first;
    // Each closing bracket is two bytes after its opening one in ASCII.
    for (let at = first, hasMore = bytes[first] !== bytes[opening] + 2; hasMore; ) {
      if (++this.#members > MAX_MEMBERS) throw new RangeError(`a record has over ${MAX_MEMBERS} fields`);
      const quotedName = { start: at, end: isArray ? at : skipString(bytes, view, at) };
      const start = isArray ? at : skipName(bytes, view, at, false);
      const comma = members.length > 0 ? { start: end, end: at } : ',';
      end = opensContainer(bytes[start])
        ? skipContainer(bytes, view, start, false)
        : skipScalar(bytes, view, start);
      members.push({
        comma,
        name: isArray ? '' : nameAt(bytes, view, quotedName),
        quotedName: isArray ? '' : quotedName,
        colon: isArray ? '' : { start: quotedName.end, end: start },
        value: newValue({ start, end }),
      });
      at = skipBlanks(bytes, end);
      hasMore = bytes[at] === COMMA;
      at = skipBlanks(bytes, at + 1);
    }
    return {
      isArray,
      depth,
      head: { start: span.start, end: first },
      members,
      tail: { start: end, end: span.end },
    };
  }
}

// Finds where a MessagePack value ends, as its bytes arrive, and what the library would have to build for it.
// So nothing is decoded until it is whole and within the limits.

export type Kind = 'array' | 'map' | 'string' | 'binary' | 'extension' | 'other';

interface Marker {
  kind: Kind;
  /** The bytes after the marker that hold its count: of items, of pairs or of bytes. */
  countBytes: number;
  count: number;
}

function markerOf(byte: number): Marker | undefined {
  const fixed = (kind: Kind, count: number): Marker => ({ kind, countBytes: 0, count });
  const counted = (kind: Kind, countBytes: number): Marker => ({ kind, countBytes, count: 0 });
  if (byte < 0x80 || byte >= 0xe0) return fixed('other', 0);
  if (byte < 0xa0) return fixed(byte < 0x90 ? 'map' : 'array', byte & 0x0f);
  if (byte < 0xc0) return fixed('string', byte & 0x1f);
  if (byte < 0xc4) return byte === 0xc1 ? undefined : fixed('other', 0);
  if (byte < 0xc7) return counted('binary', 1 << (byte - 0xc4));
  if (byte < 0xca) return counted('extension', 1 << (byte - 0xc7));
  if (byte < 0xcc) return fixed('other', 4 << (byte - 0xca));
  if (byte < 0xd4) return fixed('other', 1 << (byte & 3));
  if (byte < 0xd9) return fixed('extension', 1 << (byte - 0xd4));
  if (byte < 0xdc) return counted('string', 1 << (byte - 0xd9));
  return counted(byte < 0xde ? 'array' : 'map', 2 << (byte & 1));
}

const [BINARY_8, STRING_8] = [0xc4, 0xd9];
const MARKERS = Array.from({ length: 256 }, (_, byte) => markerOf(byte));
/** Fluent's EventTime, and MessagePack's own timestamp. */
const isTimeExtension = (type: number): boolean => type === 0 || type === 0xff;

export const kindAt = (bytes: Buffer, at: number): Kind | undefined => MARKERS[bytes[at]]?.kind;

/** For a value that is whole: where its content starts, and its count of items, pairs or bytes. */
export function contentOf(bytes: Buffer, at: number): { start: number; count: number } {
  const { countBytes, count } = MARKERS[bytes[at]] as Marker;
  return { start: at + 1 + countBytes, count: countBytes ? bytes.readUIntBE(at + 1, countBytes) : count };
}

export class Extent {
  /** How far the value is known to reach, which may be past the bytes that have come. */
  end = 0;
  values = 0;
  /** The library gives some extension types meanings of its own. */
  hasOtherExtension = false;
  #owed = 1;

  /** With `binaryAsText`, each binary value that it passes is marked as a string, in place. The two differ in nothing else. */
  constructor(private readonly options: { binaryAsText?: boolean } = {}) {}

  begin(at: number): this {
    this.end = at;
    this.values = 0;
    this.hasOtherExtension = false;
    this.#owed = 1;
    return this;
  }

  /** Goes on from where it stopped, and tells whether the value is whole. It throws at a byte that starts none. */
  advance(bytes: Buffer): boolean {
    let at = this.end;
    let owed = this.#owed;
    for (; owed > 0 && at < bytes.length; owed--, this.values++) {
      const marker = MARKERS[bytes[at]];
      if (!marker) throw new Error('it is not MessagePack');
      const { kind, countBytes } = marker;
      const isExtension = kind === 'extension';
      if (at + countBytes + Number(isExtension) >= bytes.length) break;
      const count = countBytes === 0 ? marker.count : bytes.readUIntBE(at + 1, countBytes);
      if (kind === 'binary' && this.options.binaryAsText) bytes[at] += STRING_8 - BINARY_8;
      at += 1 + countBytes;
      if (isExtension && !isTimeExtension(bytes[at++])) this.hasOtherExtension = true;
      if (kind === 'array') owed += count;
      else if (kind === 'map') owed += 2 * count;
      else at += count;
    }
    this.end = at;
    this.#owed = owed;
    return owed === 0 && at <= bytes.length;
  }

  /** Measures a value that must be whole, and gives its end. */
  measure(bytes: Buffer, at: number): number {
    if (!this.begin(at).advance(bytes)) throw new Error('a MessagePack value is cut short');
    return this.end;
  }
}

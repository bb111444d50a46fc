// Searches text beneath its backslash escapes: JSON's own, then those of JSON or a quoted value inside a string.
// Invariant: a span that is given back starts and ends between escapes, so replacing it leaves the JSON valid.
import { BACKSLASH } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { type Span, viewOf } from '../../json/tokens.js';

const MAX_LAYERS = 8;
/** What each letter after a backslash stands for. */
const SHORT = new Uint8Array(256);
for (const letter of '"\\/bfnrt') SHORT[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);
/** `\x22` is how nginx, Apache and Python write a byte. */
const LONG = /^\\(?:ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|u[\da-f]{4}|x[\da-f]{2})/i;
const MAX_ESCAPE_BYTES = 12;

/** Gives lists of spans, each in order. `isPlain` is false if the text has a further layer of escapes. */
export type Find = (text: Buffer, isPlain: boolean) => Span[][];

/** Writes what a backslash stands for that starts no short escape, and gives the offset after it. */
function unescapeLong(text: Buffer, at: number, output: ByteWriter): number {
  const long = LONG.exec(text.toString('latin1', at, at + MAX_ESCAPE_BYTES))?.[0];
  if (long?.[1] === 'u') output.text(JSON.parse(`"${long.toLowerCase()}"`));
  else if (long?.[1] === 'x') output.byte(Number.parseInt(long.slice(2), 16));
  else {
    output.byte(BACKSLASH);
    return at + 1;
  }
  return at + long.length;
}

/** Escapes stand close together, so a loop over words beats a call into the runtime for each. */
function hasBackslash(word: number): boolean {
  const zeroed = word ^ 0x5c5c5c5c;
  return ((zeroed - 0x01010101) & ~zeroed & 0x80808080) !== 0;
}

function nextBackslash(text: Buffer, view: DataView, at: number): number {
  const size = text.length;
  while (at + 4 <= size && !hasBackslash(view.getInt32(at, true))) at += 4;
  while (at < size && text[at] !== BACKSLASH) at++;
  return at;
}

/** Undefined if the text has no escapes. */
function withoutEscapes(text: Buffer): Buffer | undefined {
  if (!text.includes(BACKSLASH)) return undefined;
  const size = text.length;
  // Text only shrinks. The room after it is what the writer may ask for.
  const output = new ByteWriter(size + MAX_ESCAPE_BYTES);
  const { bytes } = output;
  const from = viewOf(text);
  const to = viewOf(bytes);
  let length = 0;
  for (let at = 0; ; ) {
    for (; at + 4 <= size; at += 4, length += 4) {
      const word = from.getInt32(at, true);
      if (hasBackslash(word)) break;
      to.setInt32(length, word, true);
    }
    while (at < size && text[at] !== BACKSLASH) bytes[length++] = text[at++];
    if (at === size) return length < size ? bytes.subarray(0, length) : undefined;
    if (at + 1 < size && SHORT[text[at + 1]] > 0) {
      bytes[length++] = SHORT[text[at + 1]];
      at += 2;
    } else {
      output.length = length;
      at = unescapeLong(text, at, output);
      length = output.length;
    }
  }
}

/** Moves spans of the unescaped text, which must not overlap, to where they stand in `text`. */
function moveOutwards(spans: readonly Span[], text: Buffer): void {
  if (spans.length === 0) return;
  const view = viewOf(text);
  const character = new ByteWriter(16);
  /** The next escape, and by how much `text` is longer up to it. */
  let at = nextBackslash(text, view, 0);
  let shift = 0;
  const offsetOf = (plain: number, isEnd: boolean): number => {
    while (at < text.length && at - shift < plain) {
      const isShort = SHORT[text[at + 1]] > 0;
      character.length = isShort ? 1 : 0;
      const end = isShort ? at + 2 : unescapeLong(text, at, character);
      if (plain < at - shift + character.length) return isEnd ? end : at;
      shift += end - at - character.length;
      at = nextBackslash(text, view, end);
    }
    return plain + shift;
  };
  for (const span of spans) {
    span.start = offsetOf(span.start, false);
    span.end = offsetOf(span.end, true);
  }
}

/** Makes one list in order of several that are, and joins the spans that overlap. */
export function merged(lists: readonly (readonly Span[])[]): Span[] {
  return lists.reduce<Span[]>(mergeTwo, []);
}

function mergeTwo(left: Span[], right: readonly Span[]): Span[] {
  if (right.length === 0) return left;
  const spans: Span[] = [];
  let last: Span | undefined;
  for (let a = 0, b = 0; a < left.length || b < right.length; ) {
    const span =
      b === right.length || (a < left.length && left[a].start <= right[b].start) ? left[a++] : right[b++];
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else {
      spans.push(span);
      last = span;
    }
  }
  return spans;
}

/** The span is JSON, or the inside of one of its strings. `find` is given each layer beneath its escapes. */
export function findBeneath(bytes: Buffer, { start, end }: Span, find: Find): Span[] {
  const json = bytes.subarray(start, end);
  const layers = [json];
  for (
    let next = withoutEscapes(json);
    next;
    next = layers.length <= MAX_LAYERS ? withoutEscapes(next) : undefined
  )
    layers.push(next);
  let spans = merged(find(layers[layers.length - 1], true));
  for (let depth = layers.length - 2; depth >= 0; depth--) {
    moveOutwards(spans, layers[depth]);
    spans = merged([spans, ...(depth > 0 ? find(layers[depth], false) : [])]);
  }
  for (const span of spans) {
    span.start += start;
    span.end += start;
  }
  return spans;
}

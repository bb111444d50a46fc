// Finds secrets in text that is no record: JSON that is embedded, cut off or faulty, and logfmt's pairs.
// A value whose end is not certain takes the rest of the text with it.

import { OPEN_BRACE } from '../../json/ascii.js';
import { Literal } from '../../json/byte-writer.js';
import { Editor } from '../../json/editor.js';
import { NO_SLOT, type Path, Place } from '../../json/paths.js';
import { Scanner } from '../../json/scanner.js';
import { byteSet, endOfLine, INVALID, type Span } from '../../json/tokens.js';

export const CENSOR = new Literal('"[Redacted]"');

const NAME_IN_QUOTES = String.raw`(?<name>(?:[^"'\\\n]|\\{1,4}u[\da-fA-F]{4}){1,256})`;
const QUOTED_NAME = new RegExp(String.raw`"${NAME_IN_QUOTES}"\s*:\s*`, 'g');
/** `name=`, Python's `'name':`, and an escaped `\"name\":`. These may stand inside a string of valid JSON too. */
const INNER_NAME = new RegExp(
  String.raw`(?:\\[nrt]|(?<![\w.@\x80-\xff-]))(?<pair>[\w.@\x80-\xff-]{1,256})=|(\\{1,7}"|')${NAME_IN_QUOTES}\2\s*:\s*`,
  'g',
);
/** A BOM or a typographic mark before a pair's name. */
const NO_NAME = /^.*[^\p{L}\p{M}\p{N}_.@-]/u;
const PAIR_VALUE = /[^\s"'\\{[]\S*|(?=\s|$)/y;
const JSON_SCALAR = /[^"'\\{[][^,}\]\n]*/y;
/** In a JSON string, every secret has one of these before it. */
const MARKS = byteSet(/[\\=']/);

/** From a name as it stands in Latin-1 text of the bytes. */
const spelledOut = (name: string): string =>
  Buffer.from(name, 'latin1')
    .toString()
    .replace(/\\+u(....)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

/** The offset after the value at `start`, or the text's end. */
function endOfValue(text: string, start: number, isPair: boolean): number {
  const quote = text[start];
  if (quote !== '"' && quote !== "'") {
    const pattern = isPair ? PAIR_VALUE : JSON_SCALAR;
    pattern.lastIndex = start;
    return pattern.test(text) ? pattern.lastIndex : Infinity;
  }
  for (let at = start + 1; at < text.length; at += text[at] === '\\' ? 2 : 1)
    if (text[at] === quote) return at + 1;
  return Infinity;
}

export class TextRedactor {
  readonly #scanner: Scanner;
  readonly #top: Place;
  /** The last name in each path. */
  readonly #lastNames: Set<string>;
  readonly #editor = new Editor();

  constructor(paths: readonly Path[]) {
    this.#scanner = new Scanner(paths, { takeHits: () => this.#censorHits() });
    this.#top = new Place(paths);
    this.#lastNames = new Set(
      paths.flatMap(({ steps }) => steps.filter((step) => typeof step === 'string').slice(-1)),
    );
  }

  /** A quick test of a JSON string, before it is unescaped. */
  mayHoldSecret(bytes: Buffer, { start, end }: Span): boolean {
    for (let at = start; at < end; at++) if (MARKS[bytes[at]] === 1) return true;
    return false;
  }

  /**
   * Gives `text` itself when nothing matched. Paths are followed through JSON as far as it is valid; elsewhere a
   * quoted name counts if a path ends in it. A pair's name must be a whole path, unless the text `isFragment`.
   */
  redact(text: Buffer, isFragment: boolean): Buffer {
    const followed = this.#followPaths(text);
    const rest = followed === text ? text : Buffer.from(followed);
    this.#editor.begin(rest);
    this.#censorNames(INNER_NAME, rest.toString('latin1'), 0, rest.length, isFragment);
    return this.#editor.finish();
  }

  #followPaths(text: Buffer): Buffer {
    const editor = this.#editor.begin(text);
    const latin1 = text.toString('latin1');
    for (let at = 0; at < text.length; at = Math.max(at, editor.position)) {
      const brace = text.indexOf(OPEN_BRACE, at);
      this.#censorNames(QUOTED_NAME, latin1, at, brace < 0 ? text.length : brace);
      if (brace < 0) break;
      if (brace < editor.position) continue;
      at = this.#scanner.scan(text, brace);
      this.#censorHits();
      if (at !== INVALID) continue;
      const { brokeAt } = this.#scanner;
      at = endOfLine(text, brokeAt);
      this.#censorNames(QUOTED_NAME, latin1, brokeAt, at);
    }
    return editor.finish();
  }

  /** Censors the values of the secret names between `from` and `to`. A value may run on past `to`. */
  #censorNames(pattern: RegExp, text: string, from: number, to: number, isFragment = true): void {
    for (const { 0: leadIn, index, groups: { pair, name } = {} } of text.slice(from, to).matchAll(pattern)) {
      const start = from + index + leadIn.length;
      const isPair = pair !== undefined;
      if (
        start <= this.#editor.position ||
        !this.#isSecret(
          isPair ? spelledOut(pair).replace(NO_NAME, '') : spelledOut(name),
          isPair && !isFragment,
        )
      )
        continue;
      const end = Math.min(endOfValue(text, start, isPair), text.length);
      if (end > start) this.#editor.replace(start, end).literal(CENSOR);
    }
  }

  #isSecret(name: string, asWholePath: boolean): boolean {
    if (this.#top.enter(name).slot !== NO_SLOT) return true;
    return !asWholePath && this.#lastNames.has(name.slice(name.lastIndexOf('.') + 1));
  }

  #censorHits(): void {
    const { bytes, hits, hitCount } = this.#scanner;
    for (let index = 0; index < hitCount; index++) {
      const { start, end } = hits[index];
      this.#editor.replace(start, end === INVALID ? bytes.length : end).literal(CENSOR);
    }
  }
}

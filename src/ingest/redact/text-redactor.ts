// Finds secrets in text that is no record: JSON that is embedded, cut off or faulty, logfmt's pairs, and objects
// as Python, Ruby and Node print them. A value whose end is not certain takes the rest of the text with it.
// The expressions read the bytes as Latin-1, so that their offsets are those of the bytes.
import { Literal } from '../../json/byte-writer.js';
import { Editor } from '../../json/editor.js';
import { NO_SLOT, type Path, PathState } from '../../json/paths.js';
import { Scanner } from '../../json/scanner.js';
import { INVALID } from '../../json/tokens.js';

export const REDACTED = '[Redacted]';
export const CENSOR = new Literal(`"${REDACTED}"`);

const NAME = String.raw`(?<name>(?:[^"'\\\n]|\\{1,4}u[\da-fA-F]{4}){1,256})`;
const WORD = String.raw`[\w.@\x80-\xff-]`;
const COLOUR = String.raw`\x1b\[[\d;]{0,16}m`;
/** `name=`, or `name: ` or `name=>` before a quote. An escaped line break or a terminal's colour is no part of the name. */
const BARE_NAME = String.raw`(?:\\[nrt]|${COLOUR}|(?<!${WORD}))(?<bare>${WORD}{1,256})(?:${COLOUR})?(?:(?:: |=>)(?=["'])|=)`;
const JSON_NAME = new RegExp(String.raw`"${NAME}"\s*(?::|=>)\s*`, 'g');
/** A bare name, `'name':` or an escaped `\"name\":`. These may stand inside a string of valid JSON too. */
const OTHER_NAME = new RegExp(String.raw`${BARE_NAME}|(\\{1,7}"|')${NAME}\2\s*(?::|=>)\s*`, 'g');
/** An option's dashes, a BOM or a typographic mark. It is slow to build, and most configs never need it. */
let beforeBareName: RegExp | undefined;
const OBJECT_OR_LOOSE_FIELD = /\{\s*"|"\s*(?::|=>)/g;
/** `\s` would take 0xA0 for a blank, which is a byte of many letters. */
const PAIR_VALUE = /(?!["'\\{[])[^ \t\r\n]*/y;
const PLAIN_VALUE = /[^"'\\{[(,}\]\n]+(?=[,}\]\n]|$)/y;
/** Anything else after a closing quote shows that the quote was part of the value. */
const AFTER_VALUE = /^[\s,;.)}\]"'\\]?$/;

const decodeName = (name: string): string =>
  Buffer.from(name, 'latin1')
    .toString()
    .replace(/\\+u(....)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

/** `end` if a value can end there, else the text's end. */
const certainEnd = (text: string, end: number): number =>
  end !== INVALID && AFTER_VALUE.test(text.charAt(end)) ? end : text.length;

/** The offset after the value at `start`. `unquoted` matches one that is not in quotes. */
function endOfValue(text: string, start: number, unquoted: RegExp): number {
  const quote = text[start];
  if (quote !== '"' && quote !== "'") {
    unquoted.lastIndex = start;
    return unquoted.test(text) ? unquoted.lastIndex : text.length;
  }
  for (let at = start + 1; at < text.length; at += text[at] === '\\' ? 2 : 1)
    if (text[at] === quote) return certainEnd(text, at + 1);
  return text.length;
}

export class TextRedactor {
  readonly #scanner: Scanner;
  readonly #root: PathState;
  /** The last name in each path. */
  readonly #lastNames: Set<string>;
  readonly #editor = new Editor();
  /** The bytes being edited. */
  #text = '';

  constructor(paths: readonly Path[]) {
    this.#scanner = new Scanner(paths, { multiline: true, takeHits: () => this.#censorHits() });
    this.#root = PathState.of(paths);
    this.#lastNames = new Set(
      paths.flatMap(({ steps }) => steps.filter((step) => typeof step === 'string').slice(-1)),
    );
  }

  /**
   * Gives `bytes` itself when nothing matched, else a buffer that lasts until the next call. A name whose parents
   * are unknown counts if a path ends in it. A `name=` has no parents, unless the text `isFragment`.
   */
  redact(bytes: Buffer, isFragment: boolean): Buffer {
    this.#begin(bytes);
    this.#censorNames(JSON_NAME, this.#followPaths(bytes), isFragment);
    const edited = this.#editor.finish();
    if (edited !== bytes) this.#begin(Buffer.from(edited));
    this.#censorNames(OTHER_NAME, 0, isFragment);
    this.#text = '';
    return this.#editor.finish();
  }

  #begin(bytes: Buffer): void {
    this.#editor.begin(bytes);
    this.#text = bytes.toString('latin1');
  }

  /** Redacts one JSON object after another, and tells where it had to stop: at a fault, or a field outside any. */
  #followPaths(bytes: Buffer): number {
    for (let at = 0; ; ) {
      OBJECT_OR_LOOSE_FIELD.lastIndex = at;
      const next = OBJECT_OR_LOOSE_FIELD.exec(this.#text);
      if (next?.[0][0] !== '{') return next ? at : bytes.length;
      at = this.#scanner.scan(bytes, next.index);
      this.#censorHits();
      if (at === INVALID) return this.#scanner.brokeAt;
    }
  }

  #censorHits(): void {
    const { hits, hitCount } = this.#scanner;
    for (let index = 0; index < hitCount; index++)
      this.#editor.replace(hits[index].start, certainEnd(this.#text, hits[index].end)).literal(CENSOR);
  }

  #censorNames(pattern: RegExp, from: number, isFragment: boolean): void {
    pattern.lastIndex = from;
    for (let match = pattern.exec(this.#text); match; match = pattern.exec(this.#text)) {
      const { bare, name } = match.groups ?? {};
      const isPair = match[0].endsWith('=');
      const start = pattern.lastIndex;
      beforeBareName ??= /^(?:.*[^\p{L}\p{M}\p{N}_.@-])?-*/u;
      const path = bare ? decodeName(bare).replace(beforeBareName, '') : decodeName(name);
      if (start <= this.#editor.position || !this.#isSecret(path, isPair && !isFragment)) continue;
      const end = endOfValue(this.#text, start, isPair ? PAIR_VALUE : PLAIN_VALUE);
      if (end > start) this.#editor.replace(start, end).literal(CENSOR);
    }
  }

  #isSecret(name: string, isAtRoot: boolean): boolean {
    if (this.#root.enter(name).slot !== NO_SLOT) return true;
    return !isAtRoot && name.split('.').some((word) => this.#lastNames.has(word));
  }
}

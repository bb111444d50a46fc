// What `{name}` means, wherever a value takes placeholders. A place decides only which names it knows,
// and how it makes their values legal. A value is never read for placeholders itself.
import { hostname } from 'node:os';
import { parse } from 'node:path';

/** Stands for every value past a bound, and for a missing one where a name needs something. */
export const OTHER = '_other';

export const DAY_MS = 86_400_000;

/** Other text in braces, such as JSON or `a{2}`, is no placeholder. */
const PLACEHOLDER = /\{((?!\d+\})[\p{L}\p{N}_@$./-]+)\}/u;
/** Stands for an opening brace, so `{{}id}` is the text `{id}`. */
const ESCAPED_BRACE = '{{}';

export type Lookup = (name: string) => string | undefined;

export class Template {
  readonly names: readonly string[];
  /** Text and names by turns. */
  readonly pieces: readonly string[];

  constructor(text: string) {
    this.pieces = text.includes('{')
      ? text.split(PLACEHOLDER).map((piece) => piece.replaceAll(ESCAPED_BRACE, '{'))
      : [text];
    this.names = this.pieces.filter((_, index) => index % 2 === 1);
  }

  get isOnePlaceholder(): boolean {
    return this.pieces.length === 3 && this.pieces[0] === '' && this.pieces[2] === '';
  }

  fill(lookup: (name: string) => string): string {
    return this.pieces.map((piece, index) => (index % 2 === 0 ? piece : lookup(piece))).join('');
  }

  /** Undefined if some placeholder has no value. */
  fillAll(lookup: Lookup): string | undefined {
    const isMissing = this.names.some((name) => lookup(name) === undefined);
    return isMissing ? undefined : this.fill((name) => lookup(name) as string);
  }
}

/** What is known of a record besides its fields. */
export interface Circumstances {
  /** When it was accepted, in epoch milliseconds. */
  time?: number;
  /** The file that it is being read from. */
  file?: string;
}

export const dateAt = (time: number): string => new Date(time).toISOString().slice(0, 10);

const BUILT_IN = new Map<string, (known: Circumstances) => string>([
  ['hostname', () => hostname()],
  ['date', ({ time = Date.now() }) => dateAt(time)],
  ['file', ({ file = '' }) => file],
  ['fileName', ({ file = '' }) => parse(file).base],
  ['fileStem', ({ file = '' }) => parse(file).name],
]);

/** The built-in names that a source knows. Without a file, the last three are empty. */
export const SOURCE_NAMES = [...BUILT_IN.keys()];
/** The built-in names that a sink knows. A word of the key that is called `hostname` comes first. */
export const SINK_NAMES = ['hostname', 'date'];

export const builtInValue = (name: string, known: Circumstances = {}): string | undefined =>
  BUILT_IN.get(name)?.(known);

/** The field that a placeholder stands for, unless it is one of `reserved`. `{.date}` is always a field. */
export const fieldOf = (name: string, reserved: readonly string[]): string | undefined =>
  reserved.includes(name) ? undefined : name.replace(/^\./, '');

/** Fills the names that `own` knows and the built-in ones, and leaves any other as it is. */
export const fillPlaceholders = (text: string, file?: string, own?: Lookup): string =>
  new Template(text).fill((name) => own?.(name) ?? builtInValue(name, { file }) ?? `{${name}}`);

/** The first thing in braces that looks like a placeholder, and is not one of these. */
export const unknownPlaceholder = (text: string, names: readonly string[]): string | undefined =>
  text.match(/\{ *[\p{L}\p{N}_@$./-]+ *\}/gu)?.find((found) => !names.includes(found.slice(1, -1)));

export const listPlaceholders = (names: readonly string[]): string =>
  names.map((name) => `{${name}}`).join(', ');

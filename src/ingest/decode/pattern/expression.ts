// Finds where a regular expression's named groups matched. The engine tells that only under the `d` flag, which
// with names costs more than the match itself. So the expression is rewritten to capture also what lies between the
// groups, and the captures' lengths add up to the offsets.

const ATOM = String.raw`\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|[^])|\[(?:\\[^]|[^\\\]])*\]|\(\?<[^=!][^>]*>|\(\?(?:<?[=!]|[a-z-]*:)|[^]`;
const TOKEN = new RegExp(String.raw`(${ATOM})((?:[*+?]|\{\d+(?:,\d*)?\})\??)?`, 'g');
const NAMED = /^\(\?<([^=!].*)>$/;
const LOOKAROUND = /^\(\?<?[=!]/;
/** Backreferences, and escapes whose length depends on the rest of the expression. */
const CONTEXT_BOUND = /^\\[\dkc]$/;
const NO_WIDTH = /^(?:[$^]|\\[bB])$/;

/** The start of a group that took no part in the match. */
export const UNMATCHED = -1;

/** An atom, or the opening of a group, with its quantifier. */
interface Term {
  atom: string;
  quantifier: string;
  name?: string;
  /** A group's alternatives. */
  branches?: Term[][];
}

/** One capture of the rewritten expression. */
interface Capture {
  /** How many characters stand between it and the capture before. */
  gap: number;
  /** The index of its name, or -1 for text between groups. */
  slot: number;
  /** The captures inside it account for its length. */
  isParent: boolean;
}

function parse(tokens: Iterator<RegExpMatchArray>): { branches: Term[][]; quantifier: string } {
  const branches: Term[][] = [[]];
  for (let next = tokens.next(); !next.done; next = tokens.next()) {
    const [, atom, quantifier = ''] = next.value;
    const terms = branches[branches.length - 1];
    if (atom === ')') return { branches, quantifier };
    if (atom === '|') branches.push([]);
    else if (atom[0] === '(') terms.push({ atom, name: NAMED.exec(atom)?.[1], ...parse(tokens) });
    // A log line may hold a CR or U+2028, at which a plain dot would stop.
    else terms.push({ atom: atom === '.' ? '[^\\n]' : atom, quantifier });
  }
  return { branches, quantifier: '' };
}

const withInner = (term: Term): Term[] => [term, ...(term.branches ?? []).flat().flatMap(withInner)];
const hasName = (term: Term): boolean => withInner(term).some(({ name }) => name !== undefined);

/** The source of an expression, in which plain groups capture only if it `keepsNumbers`. */
function print(branches: Term[][], keepsNumbers = false): string {
  const printTerm = ({ atom, quantifier, branches }: Term): string =>
    branches
      ? `${atom === '(' && !keepsNumbers ? '(?:' : atom}${print(branches, keepsNumbers)})${quantifier}`
      : atom + quantifier;
  return branches.map((terms) => terms.map(printTerm).join('')).join('|');
}

/** Whether the term keeps lengths from adding up. */
function isIrregular(term: Term): boolean {
  if (!term.branches) return CONTEXT_BOUND.test(term.atom);
  return hasName(term) && (LOOKAROUND.test(term.atom) || /^[*+{]/.test(term.quantifier));
}

export class Expression {
  /** In the order of their first groups. */
  readonly names: readonly string[];
  /** The last match took all of its text. */
  isWhole = false;
  readonly #regexp: RegExp;
  readonly #captures: Capture[] = [];

  /** `source` must be valid, except that alternatives may use the same name. */
  constructor(source: string, flags = '') {
    const { branches } = parse(source.matchAll(TOKEN));
    const terms = branches.flat().flatMap(withInner);
    this.names = [...new Set(terms.flatMap(({ name }) => name ?? []))];
    this.#regexp = terms.some(isIrregular)
      ? new RegExp(print(branches, true), `${flags}d`)
      : new RegExp(this.#rewrite(branches, true), flags);
  }

  /** If `text` matches, puts each name's start and end, plus `base`, in `spans` from index `to` on. */
  match(text: string, base: number, spans: Int32Array, to: number): boolean {
    const match = this.#regexp.exec(text);
    if (match === null) return false;
    const { names } = this;
    let at = base + match.index;
    this.isWhole = match[0].length === text.length;
    for (let slot = 0; slot < names.length; slot++) spans[to + 2 * slot] = UNMATCHED;
    if (this.#captures.length === 0) this.#readIndices(match, base, spans, to);
    const captures = this.#captures;
    for (let index = 0; index < captures.length; index++) {
      const captured: string | undefined = match[index + 1];
      if (captured === undefined) continue;
      const { gap, slot, isParent } = captures[index];
      at += gap;
      if (slot >= 0) {
        spans[to + 2 * slot] = at;
        spans[to + 2 * slot + 1] = at + captured.length;
      }
      if (!isParent) at += captured.length;
    }
    return true;
  }

  #readIndices({ indices }: RegExpExecArray, base: number, spans: Int32Array, to: number): void {
    for (const [slot, name] of this.names.entries()) {
      const span = indices?.groups?.[name];
      if (span) spans.set([base + span[0], base + span[1]], to + 2 * slot);
    }
  }

  /** Nothing needs the length of what follows the last group of the `outermost` branches. */
  #rewrite(branches: Term[][], outermost = false): string {
    const rewritten = branches.map((terms) => {
      let source = '';
      let between: Term[] = [];
      for (const term of terms) {
        if (!hasName(term)) {
          between.push(term);
          continue;
        }
        const isFixed = between.every(({ branches, quantifier }) => !branches && !quantifier);
        const isCounted = isFixed && term.name !== undefined && !term.quantifier;
        const gap = isCounted ? between.filter(({ atom }) => !NO_WIDTH.test(atom)).length : 0;
        source += this.#between(between, !isCounted) + this.#group(term, gap);
        between = [];
      }
      return source + this.#between(between, !outermost);
    });
    return rewritten.join('|');
  }

  #between(terms: Term[], isCaptured: boolean): string {
    const source = print([terms]);
    if (!isCaptured || source === '') return source;
    this.#captures.push({ gap: 0, slot: -1, isParent: false });
    return `(${source})`;
  }

  #group({ atom, name, quantifier, branches = [] }: Term, gap: number): string {
    if (name === undefined) return `${atom === '(' ? '(?:' : atom}${this.#rewrite(branches)})${quantifier}`;
    const isParent = branches.flat().some(hasName);
    this.#captures.push({ gap, slot: this.names.indexOf(name), isParent });
    return `(${isParent ? this.#rewrite(branches) : print(branches)})${quantifier}`;
  }
}

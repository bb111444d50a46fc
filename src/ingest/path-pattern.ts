// A pattern of `pathFields`: a glob in which `{name}` takes a field from the path.
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { Template } from '../record/placeholders.js';

const WILDCARDS: Readonly<Record<string, string>> = {
  '**/': '(?:.*/)?',
  '**': '.*',
  '*': '[^/]*',
  '?': '[^/]',
};

const withSlashes = (path: string): string => path.replaceAll(sep, '/');

export const namesIn = (patterns: readonly string[] = []): string[] => [
  ...new Set(patterns.flatMap((pattern) => new Template(pattern).names)),
];

export function pathPatternProblem(pattern: string): string | undefined {
  const { names, pieces } = new Template(pattern);
  if (pieces.some((piece) => /[{}[\]]/.test(piece)))
    return "only {name}, *, ** and ? are special here, and a name has letters, digits, '_', '-' and '.'";
  if (names.length === 0) return 'it names no field; write one in braces, as in "/var/log/{app}/*.log"';
  if (pieces.slice(1, -1).includes('')) return 'two fields need some text between them';
  for (const [index, name] of names.entries()) {
    if (name.includes('/') || name.split('.').includes('')) return `{${name}} is not a field's name`;
    if (names.indexOf(name) < index) return `{${name}} stands in it twice; write * for one`;
    const inner = names.find((other) => other.startsWith(`${name}.`));
    if (inner) return `{${name}} is text, so it cannot hold {${inner}}`;
  }
  return undefined;
}

export class PathPattern {
  readonly #names: readonly string[];
  readonly #expression: RegExp;
  /** Where the pattern starts, if it is relative. */
  readonly #folder: string | undefined;

  /** As in `exclude`, a pattern with no slash is for the file's name. */
  constructor(pattern: string, baseDir: string) {
    let glob = withSlashes(pattern);
    if (!glob.includes('/')) glob = `**/${glob}`;
    const [steps] = /^(?:\.\.?\/)*/.exec(glob) as RegExpExecArray;
    if (!isAbsolute(glob) && !glob.startsWith('**/')) this.#folder = resolve(baseDir, steps);
    const { names, pieces } = new Template(glob.slice(steps.length));
    const parts = pieces.map((piece, index) =>
      index % 2 === 1
        ? '([^/]+)'
        : piece.replace(/\*\*\/?|[^\w/]/g, (mark) => WILDCARDS[mark] ?? `\\${mark}`),
    );
    this.#names = names;
    this.#expression = new RegExp(`^${parts.join('')}$`, 's');
  }

  /** The fields of an absolute path, if it matches. */
  match(path: string): Map<string, string> | undefined {
    const rest = withSlashes(this.#folder === undefined ? path : relative(this.#folder, path));
    const found = rest.startsWith('../') ? null : this.#expression.exec(rest);
    return found ? new Map(this.#names.map((name, index) => [name, found[index + 1]])) : undefined;
  }
}

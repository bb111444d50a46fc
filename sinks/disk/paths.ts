// The names of a disk sink's files: filling in a path template, naming rotated files, and recognising both.
import { extname, resolve, sep } from 'node:path';
import { builtInValue, type Lookup, OTHER, Template } from '../../src/record/placeholders.js';
import { encodeHost, encodeWord } from '../common/names.js';

/** The disk sinks with a template keep at most this many files open between them. */
export const MAX_OPEN_FILES = 32;

/** No path holds a NUL, so it marks placeholders apart from any braces in the base folder's name. */
const MARK = '\0';
const WORD = '[\\p{L}\\p{M}\\p{N}_%~-]+';
const DATE = '\\d{4}-\\d\\d-\\d\\d';
const ROTATED = /\.(\d{4}-\d\d-\d\d)T(\d\d)-(\d\d)-(\d\d)-(\d{3})Z(\.[^./\\]*)??(?:\.gz(?:\.tmp)?)?$/;

/** `marked` has literal text and placeholder names by turns. The pattern captures the first date. */
function toPattern(marked: string): RegExp {
  const pieces = marked.split(MARK).map((piece, index) => {
    if (index % 2 === 0) return piece.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    if (piece === 'hostname') return '[^/]+';
    return piece === 'date' ? `(${DATE})` : WORD;
  });
  return new RegExp(`^${pieces.join('')}$`, 'u');
}

export class PathTemplate {
  readonly placeholders: readonly string[];
  readonly #marked: string;
  readonly #pattern: RegExp;

  /** Given the key's words, `{hostname}` is plain text, so that another machine's files are never taken for its own. */
  constructor(path: string, baseDir: string, keyWords?: readonly string[]) {
    const marked = new Template(path).fill((name) =>
      name === 'hostname' && keyWords?.includes(name) === false
        ? encodeHost(`${builtInValue(name)}`)
        : MARK + name + MARK,
    );
    this.#marked = resolve(baseDir, marked);
    this.placeholders = this.#marked.split(MARK).filter((_, index) => index % 2 === 1);
    this.#pattern = toPattern(this.#marked);
  }

  fill(lookup: Lookup): string {
    return this.#marked
      .split(MARK)
      .map((piece, index) => (index % 2 === 0 ? piece : encodeWord(lookup(piece) || OTHER)))
      .join('');
  }

  matches(path: string): boolean {
    return this.#pattern.test(path);
  }

  /** The `{date}` in one of this template's paths; empty if the template has none. */
  dateOf(path: string): string {
    return this.#pattern.exec(path)?.[1] ?? '';
  }

  /** The folders from the root down to the file: a name, or a pattern where there are placeholders. */
  folders(): (string | RegExp)[] {
    const names = this.#marked.split(sep).slice(0, -1);
    return names.map((name) => (name.includes(MARK) ? toPattern(name) : name));
  }
}

/** `app.log` becomes `app.2027-01-02T09-30-00-000Z.log`, so that names sort from oldest to newest. */
export function rotatedPath(path: string, rotatedAt: number): string {
  const extension = extname(path);
  const stamp = new Date(rotatedAt).toISOString().replace(/[:.]/g, '-');
  return `${path.slice(0, path.length - extension.length)}.${stamp}${extension}`;
}

/** The reverse of `rotatedPath`, also for a file that is compressed or being compressed. */
export function parseRotated(path: string): { origin: string; rotatedAt: number } | undefined {
  const match = ROTATED.exec(path);
  if (!match) return undefined;
  const [, date, hours, minutes, seconds, ms, extension = ''] = match;
  const rotatedAt = Date.parse(`${date}T${hours}:${minutes}:${seconds}.${ms}Z`);
  return Number.isNaN(rotatedAt) ? undefined : { origin: path.slice(0, match.index) + extension, rotatedAt };
}

/** Tells whether an absolute path is one of this sink's files, current or rotated. */
export function writesTo(options: { path: string }, baseDir: string): (absolutePath: string) => boolean {
  const template = new PathTemplate(options.path, baseDir);
  return (path) => template.matches(path) || template.matches(parseRotated(path)?.origin ?? '');
}

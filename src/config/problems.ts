// What is wrong with a config, and the words that say so.

import { distance } from 'fastest-levenshtein';
import type { Path } from '../support/data.js';
import { maskUrls, printable } from '../support/text.js';

export interface Problem {
  path: Path;
  /** The cause, then the fix after a semicolon. */
  message: string;
  /** The fault is in the option's name, not in its value. */
  inName?: boolean;
  /** Another place whose fault would only repeat this one, such as the option that a typo leaves missing. */
  explains?: Path;
}

/** A config that cannot be used. The message has a line for each problem. */
export class ConfigError extends Error {
  /** Node shows it for an uncaught error, and a build may shorten the class's own. */
  static override readonly name = 'ConfigError';

  /** Each entry of the package has its own copy of this class. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    const { name, problems } = Object(value);
    return name === 'ConfigError' && Array.isArray(problems);
  }

  override readonly name = 'ConfigError';
  /** Each is `file:line:column: cause; fix`, fit to show. */
  readonly problems: readonly string[];

  /** `spoolDir` is our best guess, since a pipeline may be running there on an earlier config. */
  constructor(
    problems: readonly string[],
    readonly spoolDir?: string,
  ) {
    const lines = [...new Set(problems.map((problem) => printable(maskUrls(problem))))];
    super(lines.join('\n'));
    this.problems = lines;
  }
}

export const quote = (value: unknown): string => JSON.stringify(value) ?? String(value);

/** With its ": " mistyped, a name runs on into its value, which may be a secret. */
export const nameOnly = (name: string): string => name.replace(/([:=\s]).+/s, '$1...');

/** The name that `wrong` is most likely a typo for, if any is close. */
export function nearest(wrong: string, names: readonly string[]): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, '');
  const letters = (name: string): string => [...plain(name)].sort().join('');
  // Swapped letters are one typo, though two edits.
  const edits = (name: string): number =>
    Math.min(distance(plain(wrong), plain(name)), letters(name) === letters(wrong) ? 1 : Infinity);
  const [best] = names.toSorted((a, b) => edits(a) - edits(b));
  return best !== undefined && edits(best) <= Math.max(1, wrong.length / 3) ? best : undefined;
}

/** The advice for a name that is not among `names`. */
export function suggest(wrong: string, names: readonly string[]): string {
  const best = nearest(wrong, names);
  if (best !== undefined) return `did you mean ${quote(best)}?`;
  return names.length > 0 ? `use one of: ${names.join(', ')}` : 'there are none';
}

export const unknownName = (kind: string, wrong: string, names: readonly string[]): string =>
  `unknown ${kind} ${quote(wrong)}; ${suggest(wrong, names)}`;

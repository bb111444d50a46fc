// `${VAR}` in values. A variable may hold a secret, so no message shows what it expanded to.

import { isMapping, mapValues, type Path, startsWith } from '../support/data.js';
import { type Problem, quote } from './problems.js';

const MAX_DEPTH = 64;
/** `$${`, a whole reference, or the start of a broken one. */
const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?:(:?[-?])((?:[^{}]|\{[^{}]*\})*))?\}|\$\{/g;

export class Variables {
  readonly problems: Problem[] = [];
  readonly #used: { path: Path; value: string; written: string }[] = [];

  constructor(private readonly isUnquoted: (path: Path) => boolean) {}

  /** A copy of `value` with its variables expanded. */
  expand(value: unknown, path: Path = []): unknown {
    if (path.length > MAX_DEPTH) throw new RangeError(`it nests over ${MAX_DEPTH} deep, or holds itself`);
    if (Array.isArray(value)) return value.map((item, index) => this.expand(item, [...path, index]));
    if (isMapping(value)) return mapValues(value, (item, name) => this.expand(item, [...path, name]));
    if (typeof value !== 'string') return value;
    const text = this.#substitute(value, path);
    if (text === value) return text;
    this.#used.unshift({ path, value: text, written: value });
    // Without quotes it reads as if typed in place, provided that this loses no character.
    const isLiteral = /^(true|false)$/.test(text) || (/^-?\d/.test(text) && String(Number(text)) === text);
    return isLiteral && this.isUnquoted(path) ? JSON.parse(text) : text;
  }

  /** The problem's message, with references in the place of what they gave. */
  conceal({ path, message }: Problem): string {
    return this.#used
      .filter((use) => use.value !== '' && (startsWith(use.path, path) || startsWith(path, use.path)))
      .reduce((text, { value, written }) => {
        const spellings = [value, quote(value).slice(1, -1)].map((each) => each.replace(/\W/g, '\\$&'));
        // A short value could be part of any word.
        const edge = value.length < 6 ? '[\\w{]' : '[]';
        return text.replace(
          new RegExp(`(?<!${edge})(${spellings.join('|')})(?!${edge})`, 'g'),
          () => written,
        );
      }, message);
  }

  #substitute(text: string, path: Path): string {
    return text.replace(REFERENCE, (reference, name?: string, operator = '', operand = '') => {
      if (reference === '$${') return '${';
      const fail = (message: string): string => {
        this.problems.push({ path, message });
        return reference;
      };
      if (name === undefined) {
        return fail(`this is no variable; write \${NAME} or \${NAME:-default}, or $\${ for a plain \${`);
      }
      const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
      if (value !== undefined && (value !== '' || !operator.startsWith(':'))) {
        this.#used.push({ path, value, written: `\${${name}}` });
        return value;
      }
      if (operator.endsWith('-')) return this.#substitute(operand, path);
      const fix = operand || `set it, or give a default with \${${name}:-value}`;
      return fail(`the variable ${name} is not set; ${fix}`);
    });
  }
}

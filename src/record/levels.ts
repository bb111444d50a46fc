// Level names and numbers, from every logger's spelling to one.
import { stripVTControlCharacters } from 'node:util';
import { numberIn } from '../json/tokens.js';

/** pino's scale. */
const RANKS = { trace: 10, debug: 20, info: 30, warn: 40, error: 50, fatal: 60 };

const SYSLOG_SEVERITIES = ['fatal', 'fatal', 'fatal', 'error', 'warn', 'info', 'info', 'debug'];
const FIRST_NON_LEVEL = 100;
const MAX_LABEL = 64;
const MAX_REMEMBERED = 1000;
/** winston's `http` is no other level's alias, but it has a place: between debug and info. */
const WINSTON_HTTP_RANK = 25;

const SPELLINGS = {
  trace: 'trace trc trce silly verbose vrb finest finer',
  debug: 'debug dbg dbug fine',
  info: 'info inf information informational notice default',
  warn: 'warn wrn warning',
  error: 'error err eror erro fail severe',
  fatal: 'fatal ftl fata crit critical alert emerg emergency panic dpanic',
};
const ALIASES: ReadonlyMap<string, string> = new Map(
  Object.entries(SPELLINGS).flatMap(([name, spellings]) => spellings.split(' ').map((each) => [each, name])),
);

export class Levels {
  readonly #custom: ReadonlyMap<string, number>;
  /** Highest first, and of two with one number the config's own. */
  readonly #ranks: ReadonlyMap<string, number>;
  readonly #remembered = new Map<string, string>();

  constructor(custom: Readonly<Record<string, number>> = {}) {
    this.#custom = new Map(Object.entries(custom).map(([name, rank]) => [name.toLowerCase(), rank]));
    const standard = Object.entries(RANKS).filter(([name]) => !this.#custom.has(name));
    this.#ranks = new Map([...this.#custom, ...standard].sort(([, a], [, b]) => b - a));
  }

  /** Lowest first. */
  get names(): string[] {
    return [...this.#ranks.keys()].reverse();
  }

  rank(name: string): number | undefined {
    return this.#ranks.get(name) ?? (name === 'http' ? WINSTON_HTTP_RANK : undefined);
  }

  /** The level that a field's value means. A label that is not known stays itself, in lower case. */
  name(value: string | number): string | undefined {
    const text = String(value);
    let name = this.#remembered.get(text);
    if (name === undefined) {
      name = this.#nameOf(text);
      if (name !== undefined && text.length < MAX_LABEL && this.#remembered.size < MAX_REMEMBERED)
        this.#remembered.set(text, name);
    }
    return name;
  }

  /** The level that `label` is a known spelling of. */
  known(label: string): string | undefined {
    const lower = label.toLowerCase();
    if (this.#custom.has(lower)) return lower;
    // winston's `verbose` is above its debug, while Serilog's `Verbose` and Nest's `VERBOSE` are below theirs.
    if (label === 'verbose') return 'debug';
    // Go's slog writes a level between two names as `INFO+2`.
    return ALIASES.get(lower) ?? ALIASES.get(lower.replace(/[+-]\d+$/, ''));
  }

  #nameOf(text: string): string | undefined {
    // winston's colorize() paints the level even in JSON.
    const label = (text.length < MAX_LABEL ? stripVTControlCharacters(text) : text).trim();
    if (label === '') return undefined;
    const number = numberIn(label);
    return Number.isNaN(number) ? (this.known(label) ?? label.toLowerCase()) : this.#nameOfNumber(number);
  }

  #nameOfNumber(number: number): string | undefined {
    for (const [name, rank] of this.#custom) if (rank === number) return name;
    if (number < 0 || number >= FIRST_NON_LEVEL) return undefined;
    if (number < SYSLOG_SEVERITIES.length) return SYSLOG_SEVERITIES[Math.floor(number)];
    for (const [name, rank] of this.#ranks) if (rank <= number) return name;
    return this.names[0];
  }
}

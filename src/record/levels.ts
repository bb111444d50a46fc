// Level names and numbers, from every logger's spelling to one.
import { stripVTControlCharacters } from 'node:util';
import { numberIn } from '../json/tokens.js';

/** pino's scale. */
const RANKS = { trace: 10, debug: 20, info: 30, warn: 40, error: 50, fatal: 60 };
export const STANDARD_LEVELS: readonly string[] = Object.keys(RANKS);
const STANDARD_RANKS: ReadonlyMap<string, number> = new Map(Object.entries(RANKS));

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

type Anchor = readonly [number: number, rank: number];

const anchorsIn = (numbers: ReadonlyMap<string, number>): Anchor[] =>
  Object.entries(RANKS)
    .flatMap(([name, rank]): Anchor[] => (numbers.has(name) ? [[numbers.get(name) as number, rank]] : []))
    .sort(([a], [b]) => a - b);

/** A level's number is its logger's own affair. Its rank is its place on pino's scale, the same for every logger. */
export class Levels {
  readonly #custom: ReadonlyMap<string, number>;
  /** Highest first, and of two with one number the config's own. */
  readonly #numbers: ReadonlyMap<string, number>;
  /** The standard levels as they are numbered here, and their ranks: lowest number first. */
  readonly #anchors: readonly Anchor[];
  readonly #remembered = new Map<string, string>();

  constructor(custom: Readonly<Record<string, number>> = {}) {
    this.#custom = new Map(Object.entries(custom).map(([name, rank]) => [name.toLowerCase(), rank]));
    const standard = Object.entries(RANKS).filter(([name]) => !this.#custom.has(name));
    this.#numbers = new Map([...this.#custom, ...standard].sort(([, a], [, b]) => b - a));
    const [own, all] = [anchorsIn(this.#custom), anchorsIn(this.#numbers)];
    const isInOrder = all.every(
      ([number, rank], at) => at === 0 || (rank > all[at - 1][1] && number > all[at - 1][0]),
    );
    this.#anchors = isInOrder ? all : own.length > 1 ? own : anchorsIn(STANDARD_RANKS);
  }

  /** Lowest first. */
  get names(): string[] {
    return [...this.#numbers.keys()].sort((a, b) => (this.rank(a) as number) - (this.rank(b) as number));
  }

  /** Whether a higher number is less severe, as in syslog, or under pino's `levelComparison: 'DESC'`. */
  get countsDown(): boolean {
    return this.#anchors[0][1] > this.#anchors[1][1];
  }

  rank(name: string): number | undefined {
    const number = this.#custom.get(name);
    if (number === undefined || STANDARD_RANKS.has(name))
      return STANDARD_RANKS.get(name) ?? (name === 'http' ? WINSTON_HTTP_RANK : undefined);
    // In a scale of the logger's own, `warning` stands in for a `warn` that the scale lacks.
    const meaning = ALIASES.get(name) ?? name;
    const standsIn = this.#anchors.length < STANDARD_RANKS.size && !this.#custom.has(meaning);
    return (standsIn ? STANDARD_RANKS.get(meaning) : undefined) ?? this.rankOfNumber(number);
  }

  /** In proportion between the nearest two standard levels. */
  rankOfNumber(number: number): number {
    const anchors = this.#anchors;
    let at = 1;
    while (at < anchors.length - 1 && anchors[at][0] < number) at++;
    const [low, high] = [anchors[at - 1], anchors[at]];
    return low[1] + ((number - low[0]) * (high[1] - low[1])) / (high[0] - low[0] || 1);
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
    for (const [name, lowest] of this.#numbers) if (lowest <= number) return name;
    return this.names[0];
  }
}

// Lines that show their level by a mark, a status or their very form, and not by a word that names it.
// Each expression must fail within a few bytes on other lines, and stay within its own line.
import { PYTHON_HEADER, UNCAUGHT } from './trace-syntax.js';

const { raw } = String;

/** For each level, the expressions that mean it. */
export type Shapes = Readonly<Record<string, readonly string[]>>;

const initial = (letters: string): string[] => [
  raw`[${letters}]\d{4,8} \d\d:\d\d:`, // klog, glog and CockroachDB
  raw`\[[${letters}] \d{2,6}[ -]\d\d[:-]`, // Tornado and Jupyter
];
const redis = (marks: string): string => raw`\d+:[MSCX] \d[\w :.+-]{12,32}\d [${marks}] `;
/** What systemd reads at the start of a service's line, and the kernel writes. */
const priority = (digits: string): string => `<[${digits}]>`;

const unanchored = ({ source }: RegExp): string => source.slice(1);
const CRASHES = [
  unanchored(UNCAUGHT),
  unanchored(PYTHON_HEADER),
  raw`(?:Uncaught |Caused by: )?[\w$.:]*(?:Exception|Error)(?:$|:| \[\w+\]:| \()`,
  raw`[\w.]+\.(?:exceptions|errors)\.[A-Z]\w*(?:$|: )`, // Python's libraries
  raw`thread '[^'\n]*' (?:\(\d+\) )?panicked at `, // Rust
  'http: panic serving ', // Go
  raw`\S+\.rb:\d+:in .* \([A-Z][\w:]+\)$`,
];
const php = (kinds: string): string => `(?:PHP )?(?:${kinds}): `;

/** At the start of a line, or of its message. */
export const OPENINGS: Shapes = {
  fatal: [...initial('FC'), priority('0-2'), php('Fatal error|Parse error')],
  error: [...initial('E'), priority('3'), ...CRASHES, 'npm error ', raw`Completed 5\d\d `],
  warn: [
    ...initial('W'),
    priority('4'),
    redis('#'),
    'npm warn ',
    raw`Completed 4\d\d `, // Rails
    raw`(?:\S+:\d+: |\(node:\d+\) (?:\[\w+\] )?)[A-Z]\w*Warning: `, // Python's and Node's warnings
    php('PHP Warning|Deprecated'),
  ],
  info: [...initial('I'), priority('56'), redis('*')],
  debug: [...initial('D'), priority('7'), redis('.-')],
};

/** The host and the tag, in a syslog file or journalctl's output. */
const TAG = raw` \S+ [^\s:]+: `;
/** What stands between a line's time and its message. */
export const BEFORE_MESSAGE = new RegExp(raw`${TAG}|\]? `, 'y');

const status = (digits: string): string[] => [
  raw`\]? "[^"\\\n]*(?:\\.[^"\\\n]*)*" [${digits}]\d\d `, // The common log format, Envoy and Django
  raw`(?:${TAG}[\w.:]+ \[[^\]\n]+)?\] \S+ \S+ (?:[-+]?\d+/){4}\+?\d+ [${digits}]\d\d `, // HAProxy
  raw` \|[ \x1b[\d;m]{0,12} [${digits}]\d\d `, // Gin
];
// Telegraf, etcd 3.3 and MongoDB 4.2
const letter = (letters: string): string => raw` [${letters}](?:! | \| |\d? {1,2}[A-Z-]+ +\[)`;
// java.util.logging
const secondLine = (word: string): string => raw` \S+(?: \S+)?\r?\n${word}: `;

/** A shape that is known, and shows no level. */
export const NONE = 'none';

/** Right after the line's time. The likeliest come first. */
export const AFTER_TIME: Shapes = {
  [NONE]: status('1-3'),
  warn: [...status('4'), letter('W'), secondLine('WARNING')],
  error: [...status('5'), letter('E'), secondLine('SEVERE')],
  fatal: [letter('FC')],
  info: [letter('I')],
  debug: [letter('D'), secondLine('FINE')],
};

/** Takes all that AFTER_TIME does, and tries each shape once instead of once for each level. */
export const ANY_AFTER_TIME = [...status('1-5'), letter('WEFCID'), secondLine('(?:WARNING|SEVERE|FINE)')];

/** Finds which of some shapes stands at an offset, and makes no object on the way. */
export class ShapeMatcher {
  readonly #any: RegExp;
  readonly #levels: { level: string; expression: RegExp }[];

  constructor(shapes: Shapes, any = Object.values(shapes).flat()) {
    const anyOf = (expressions: readonly string[]): RegExp => new RegExp(expressions.join('|'), 'my');
    this.#any = anyOf(any);
    this.#levels = Object.entries(shapes).map(([level, each]) => ({ level, expression: anyOf(each) }));
  }

  /** The shape must end by `end`. */
  levelAt(text: string, at: number, end: number): string | undefined {
    this.#any.lastIndex = at;
    if (!this.#any.test(text) || this.#any.lastIndex > end) return undefined;
    for (const { level, expression } of this.#levels) {
      expression.lastIndex = at;
      if (expression.test(text)) return level;
    }
    return undefined;
  }
}

// From YAML text to plain data that remembers where each value was written.

import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  type Scalar,
  visit,
  type YAMLError,
} from 'yaml';
import { isMapping, type Path } from '../support/data.js';
import { Spelled } from '../support/schema.js';
import { describeError } from '../support/text.js';
import { findPitfalls, type TextProblem, unshield } from './pitfalls.js';

/** Far above what sharing options among queues needs, and far below what would exhaust memory. */
const MAX_ALIASES = 10_000;

const SYNTAX_MESSAGES: Partial<Record<YAMLError['code'], string>> = {
  BAD_DQ_ESCAPE: "in double quotes a backslash starts an escape; use 'single quotes'",
  BLOCK_AS_IMPLICIT_KEY:
    'a value cannot hold ": "; quote it, or line up the option below with its neighbours',
  MULTILINE_IMPLICIT_KEY: 'expected "name: value"; check the colon, the space after it and the indentation',
  MULTIPLE_DOCS: 'a second YAML document starts here; remove the "---" and join the two',
  TAG_RESOLVE_FAILED: 'in YAML a leading "!" starts a tag; put the value in quotes',
};

export class YamlFile {
  /** Undefined if the text is too broken to have a meaning. */
  readonly data: unknown;
  readonly problems: TextProblem[];
  readonly #name: string;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(text: string, name: string) {
    const { shielded, problems } = findPitfalls(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'));
    this.#name = name;
    this.#document = parseDocument(shielded, {
      lineCounter: this.#lines,
      merge: true,
      stringKeys: true,
      prettyErrors: false,
    });
    // Only the first syntax error is reported, since later ones follow from it.
    const fatal = problems.find((problem) => problem.fatal);
    this.problems = fatal ? [...problems.filter((problem) => !problem.fatal), fatal] : problems;
    if (fatal) return;
    const badTags = this.#document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
    for (const { code, pos, message } of [...badTags, ...this.#document.errors]) {
      if (code === 'DUPLICATE_KEY') {
        const [key] = /[^:\n]*/.exec(shielded.slice(pos[0])) ?? [];
        problems.push({ offset: pos[0], message: `"${key}" is given twice; remove or rename one` });
      } else {
        // After a colon the parser repeats the text, which may be a secret.
        const [cause] = unshield(message).split(/(?<=\w): /);
        problems.push({ offset: pos[0], message: SYNTAX_MESSAGES[code] ?? `bad YAML: ${cause}` });
        return;
      }
    }
    try {
      visit(this.#document, { Scalar: (_, node) => keepSpelling(node) });
      this.data = this.#document.toJS({ maxAliasCount: MAX_ALIASES, reviver: restore });
    } catch (error) {
      problems.push({
        offset: 0,
        message: `bad YAML: ${describeError(error)}; check the anchors and aliases`,
      });
    }
  }

  /** `file:line:column`. */
  place(offset: number): string {
    const { line, col } = this.#lines.linePos(offset);
    return `${this.#name}:${line}:${col}`;
  }

  /** Where a value stands. For a section, or for something missing from one, that is the section's name. */
  offsetOf(path: Path, inName = false): number {
    const { key, value, whole } = this.#find(path);
    const node = whole && !inName && isScalar(value) && value.source ? value : (key ?? value);
    return (isNode(node) && node.range?.[0]) || 0;
  }

  isUnquoted(path: Path): boolean {
    const { value, whole } = this.#find(path);
    return whole && isScalar(value) && value.type === 'PLAIN';
  }

  /** What stands at `path`, even in a text that is broken elsewhere. */
  rawValueAt(path: Path): unknown {
    return this.#document.getIn(path);
  }

  #find(path: Path): { key?: unknown; value: unknown; whole: boolean } {
    let found: { key?: unknown; value: unknown } = { value: this.#document.contents };
    for (const step of path) {
      const node = this.#resolve(found.value);
      const next = isSeq(node) ? { value: node.items[Number(step)] } : this.#pair(node, step);
      if (next?.value === undefined) return { ...found, whole: false };
      found = next;
    }
    return { key: found.key, value: this.#resolve(found.value), whole: true };
  }

  /** A mapping's own pair of that name, or one that it takes in with `<<`. */
  #pair(node: unknown, name: PropertyKey): Pair | undefined {
    if (!isMap(node)) return undefined;
    const named = (wanted: PropertyKey): Pair | undefined =>
      node.items.findLast(({ key }) => isScalar(key) && key.source === wanted);
    const merged = this.#resolve(named('<<')?.value);
    return (
      named(name) ??
      (isSeq(merged) ? merged.items : [merged])
        .map((item) => this.#pair(this.#resolve(item), name))
        .find(Boolean)
    );
  }

  #resolve(node: unknown): unknown {
    return isAlias(node) ? node.resolve(this.#document) : node;
  }
}

function keepSpelling(node: Scalar): void {
  const { value, source = '' } = node;
  if (value === null && source === '') node.value = new Spelled(value, source);
  if ((typeof value === 'number' || typeof value === 'boolean') && String(value) !== source)
    node.value = new Spelled(value, source);
}

function restore(_key: unknown, value: unknown): unknown {
  if (typeof value === 'string') return unshield(value);
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [unshield(name), item]));
}

// Adds or removes one binding in a config's text. Printing a parsed document again would reformat it, so the
// parser only says where things stand, and all other bytes stay.

import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Pair,
  type ParsedNode,
  parseDocument,
  type YAMLSeq,
} from 'yaml';
import { findPitfalls } from '../config/pitfalls.js';
import { YamlFile } from '../config/yaml.js';
import { RequestError } from '../pipeline/backlogs.js';
import { valueAt } from '../support/data.js';
import { text as asTyped, listOf } from '../support/schema.js';

type BindingEdit = { add: string } | { removeAt: number };

type ParsedPair = Pair<ParsedNode, ParsedNode | null>;
type List = YAMLSeq.Parsed<ParsedNode>;

/** We work with one character for each byte, so that a comment survives in any encoding. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
const BOM = asBytes('\uFEFF');

function quoted(text: string, neighbour?: ParsedNode): string {
  const single = isScalar(neighbour) && neighbour.type === 'QUOTE_SINGLE';
  return asBytes(single ? `'${text.replaceAll("'", "''")}'` : JSON.stringify(text));
}

const pairOf = (node: unknown, name: string): ParsedPair | undefined =>
  isMap<ParsedNode, ParsedNode | null>(node)
    ? node.items.find(({ key }) => isScalar(key) && key.source === asBytes(name))
    : undefined;

/** The caller must check the result: an anchor can carry a change to other queues. */
export function editBindings(content: Buffer, queue: string, edit: BindingEdit): Buffer {
  const whole = content.toString('latin1');
  const bom = whole.startsWith(BOM) ? BOM : '';
  const text = new Text(whole.slice(bom.length));
  const { shielded } = findPitfalls(text.value.replace(/\r(?!\n)/g, '\n'));
  const node = pairOf(pairOf(parseDocument(shielded).contents, 'queues')?.value, queue)?.value;
  if (!node) throw new RequestError(`${queue} comes from an anchor elsewhere; edit the file by hand`);

  const pair = pairOf(node, 'bindings');
  if (pair && isSeq(pair.value)) {
    const list = pair.value as List;
    if ('add' in edit) text.append(list, quoted(edit.add, list.items.at(-1)));
    else text.remove(list, edit.removeAt, pair.key);
  } else {
    // There is no list here to change, so the queue gets one, with what it had by an alias or as a lone value.
    const { data } = new YamlFile(content.toString(), '');
    const had = listOf(asTyped).safeParse(valueAt(data, ['queues', queue, 'bindings'])).data ?? [];
    const patterns = 'add' in edit ? [...had, edit.add] : had.toSpliced(edit.removeAt, 1);
    const neighbour = pair?.value ?? undefined;
    text.setList(node, pair, `[${patterns.map((pattern) => quoted(pattern, neighbour)).join(', ')}]`);
  }
  return Buffer.from(bom + text.value, 'latin1');
}

/** Where one edit has two parts, the later place is changed first, so that the parser's offsets hold. */
class Text {
  readonly #newline: string;

  constructor(public value: string) {
    this.#newline = /\r\n?|\n/.exec(value)?.[0] ?? '\n';
  }

  append(list: List, item: string): void {
    const [start, end] = (list.items.at(-1) ?? list).range;
    if (list.items.length === 0) {
      this.#splice(start + 1, 0, item);
    } else if (!list.flow) {
      this.#splice(this.#lineEnd(end), 0, `${this.#newLineAt(list.range[0])}- ${item}`);
    } else if (this.#isFirstOnLine(start) && /^\s*,?\s*(#|$)/.test(this.#restOfLine(end))) {
      const comma = this.#commaAfter(end) === undefined ? '' : ',';
      this.#splice(this.#lineEnd(end), 0, `${this.#newLineAt(start)}${item}${comma}`);
      if (!comma) this.#splice(end, 0, ',');
    } else {
      this.#splice(end, 0, `, ${item}`);
    }
  }

  remove({ items, flow }: List, index: number, key: ParsedNode): void {
    const [start, end] = items[index].range;
    if (!flow) {
      this.#cut(this.value.lastIndexOf('-', start - 1), end);
      if (items.length === 1) this.#splice(this.#afterColon(key), 0, ' []');
      return;
    }
    const own = this.#commaAfter(end);
    const previous = index > 0 ? this.#commaAfter(items[index - 1].range[1]) : undefined;
    const comma = own ?? previous;
    if (comma === undefined) {
      this.#cut(start, end);
    } else if (own === undefined && this.value.slice(comma + 1, start).replaceAll(' ', '') === '') {
      this.#splice(comma, end - comma, '');
    } else if (own === undefined) {
      this.#cut(start, end);
      this.#splice(comma, 1, '');
    } else {
      this.#splice(comma, 1, '');
      this.#cut(start, end);
    }
  }

  setList(queue: ParsedNode, pair: ParsedPair | undefined, list: string): void {
    const [start, end] = (pair?.value ?? queue).range;
    if (pair) {
      if (start === end) this.#splice(this.#afterColon(pair.key), 0, ` ${list}`);
      else this.#splice(start, end - start, list);
    } else if (isAlias(queue)) {
      this.#splice(start, end - start, `{ <<: ${this.value.slice(start, end)}, bindings: ${list} }`);
    } else if (isMap(queue)) {
      const [first] = queue.items[0].key.range;
      // A file that is JSON stays JSON.
      const name = this.value[first] === '"' ? '"bindings"' : 'bindings';
      const gap = this.#isFirstOnLine(first) ? this.#newLineAt(first) : ' ';
      this.#splice(first, 0, `${name}: ${list}${queue.flow ? ',' : ''}${gap}`);
    }
  }

  #splice(at: number, length: number, text: string): void {
    this.value = this.value.slice(0, at) + text + this.value.slice(at + length);
  }

  /** Removes a span and the blanks behind it, and its line if no more is left of that. A comment stays. */
  #cut(start: number, end: number): void {
    const rest = this.#restOfLine(end);
    const blanks = rest.search(/[^ \t]|$/);
    const isFirst = this.#isFirstOnLine(start);
    const wholeLine = isFirst && blanks === rest.length;
    const touchesComment = !isFirst && rest[blanks] === '#';
    const from = wholeLine ? this.value.slice(0, start).search(/(\r\n?|\n)[ \t]*$/) : start;
    this.#splice(from, end + (touchesComment ? 0 : blanks) - from, '');
  }

  #afterColon(key: ParsedNode): number {
    return this.value.indexOf(':', key.range[1]) + 1;
  }

  #commaAfter(offset: number): number | undefined {
    const [upToComma] = /^(?:\s|#.*$)*,/my.exec(this.value.slice(offset)) ?? [];
    return upToComma === undefined ? undefined : offset + upToComma.length - 1;
  }

  #restOfLine(offset: number): string {
    return this.value.slice(offset).split(/[\r\n]/, 1)[0];
  }

  #lineEnd(offset: number): number {
    return offset + this.#restOfLine(offset).length;
  }

  #lineUpTo(offset: number): string {
    const start = Math.max(...['\r', '\n'].map((mark) => this.value.lastIndexOf(mark, offset - 1))) + 1;
    return this.value.slice(start, offset);
  }

  #isFirstOnLine(offset: number): boolean {
    return this.#lineUpTo(offset).trim() === '';
  }

  /** A line break, and the indentation that lines up with `offset`. */
  #newLineAt(offset: number): string {
    return this.#newline + this.#lineUpTo(offset).replace(/\S/g, ' ');
  }
}

// Reads the text of one field by a format. It works in two halves: the first appends the parsed object to the
// record under a name of its own, and the second, a reshape, moves its fields to their places.
import { randomUUID } from 'node:crypto';
import { COMMA, NEWLINE, RETURN } from '../../json/ascii.js';
import { ByteWriter, Literal } from '../../json/byte-writer.js';
import { ANY_DEPTH } from '../../json/paths.js';
import { type Container, MAX_MEMBERS, type Member } from '../../json/tree.js';
import { writeUnescaped } from '../../json/unescape.js';
import { describeFormat, type Format, type FormatOption, type HoldsSecret } from '../decode/format.js';
import { createFormat } from '../decode/formats.js';
import { Redactor } from '../redact/redactor.js';
import { CENSOR } from '../redact/text-redactor.js';
import type { Pass } from './pass.js';
import { rename } from './rename.js';
import type { Filler, StepContext, StepType, Tree } from './step.js';

interface ParseOptions {
  field: string;
  format: FormatOption;
  into?: string;
}

let parsedName: string | undefined;
/** No record has a field of this name. */
const nameOfParsed = (): string => {
  parsedName ??= randomUUID().slice(-12);
  return parsedName;
};

export const parseStep: StepType<ParseOptions> = {
  reveals: true,
  create(options, context) {
    const parser = new Parser(options, context);
    return (pass) => parser.apply(pass);
  },
  reshape({ into }) {
    const parsed = nameOfParsed();
    if (into === undefined)
      return { writes: [[ANY_DEPTH]], enters: [], apply: (record) => merge(record, parsed) };
    return { writes: [into.split('.')], apply: (record) => rename(record, parsed, into) };
  },
};

const isLineBreak = (byte: number): boolean => byte === NEWLINE || byte === RETURN;

class Parser {
  readonly #field: number;
  readonly #format: Format;
  readonly #misfit: string;
  readonly #holdsSecret: HoldsSecret | undefined;
  readonly #name = new Literal(`"${nameOfParsed()}":`);
  readonly #texts = new ByteWriter(0);
  readonly #parsed = new ByteWriter(0);

  constructor({ field, format, into }: ParseOptions, context: StepContext) {
    this.#field = context.want(field);
    this.#holdsSecret = context.redact.length > 0 ? secretTest(context.redact, into) : undefined;
    const holdsSecret = this.#holdsSecret ?? (() => false);
    this.#format = createFormat(format, {
      ...context,
      time: context.source.time,
      holdsSecret,
      textIsKept: true,
    }) as Format;
    this.#misfit = `the text of ${field} does not fit the format ${describeFormat(format)}`;
  }

  apply(pass: Pass): void {
    const { chosen, values, editor } = pass;
    const parsed = this.#parsed;
    const bounds = this.#gatherTexts(pass);
    this.#format.begin(this.#texts.written(), bounds);
    for (let at = 0; at < chosen.length; at++) {
      if (bounds[2 * at] === bounds[2 * at + 1]) continue;
      const index = chosen[at];
      parsed.clear();
      if (!this.#format.write(parsed, at)) pass.fail(index, this.#misfit);
      else if (isTooLarge(pass, index, parsed)) pass.fail(index, 'a record would have too many fields');
      else {
        values.index = index;
        values.select(this.#field);
        // There is no telling where in the text the secret stands.
        if (this.#holdsSecret?.(parsed.written())) editor.replace(values.start, values.end).literal(CENSOR);
        const output = editor.appendField(pass.end(index));
        output.literal(this.#name);
        output.copy(parsed.bytes, 0, parsed.length);
      }
    }
  }

  /** Gives the start and end of each chosen record's text. It is empty where the field is missing or no string. */
  #gatherTexts({ chosen, values, bytes }: Pass): number[] {
    const texts = this.#texts;
    const bounds: number[] = [];
    texts.clear();
    for (const index of chosen) {
      const start = texts.length;
      values.index = index;
      if (values.select(this.#field) && values.isString) writeUnescaped(texts, bytes, values);
      while (texts.length > start && isLineBreak(texts.bytes[texts.length - 1])) texts.length--;
      bounds.push(start, texts.length);
      texts.byte(NEWLINE);
    }
    return bounds;
  }
}

/** Whether `redact` would change a parsed object, once it is in its place. */
function secretTest(paths: readonly string[], into: string | undefined): HoldsSecret {
  const redactor = new Redactor(paths);
  const around = into === undefined ? ['', '\n'] : [`{${JSON.stringify(into)}:`, '}\n'];
  const [before, after] = around.map((text) => Buffer.from(text));
  return (parsed) => {
    const record = Buffer.concat([before, parsed, after]);
    return !redactor.redact(record).equals(record);
  };
}

/** The second half must not fail, or the parsed object would stay under a name that `redact` does not know. */
function isTooLarge(pass: Pass, index: number, parsed: ByteWriter): boolean {
  if (pass.end(index) - pass.start(index) + parsed.length < 2 * MAX_MEMBERS) return false;
  const commasIn = (bytes: Buffer): number => bytes.reduce((sum, byte) => sum + Number(byte === COMMA), 0);
  return (
    commasIn(pass.bytes.subarray(pass.start(index), pass.end(index))) + commasIn(parsed.written()) >
    MAX_MEMBERS / 2
  );
}

/** The parsed fields take the places of those with their names, and the others go last. */
function merge(record: Tree, name: string): void {
  const { root } = record;
  const holder = root.members.at(-1);
  if (holder?.name !== name) return;
  const { members } = record.open(holder.value, root) as Container<Filler>;
  const firsts = new Map<string, Member<Filler>>(members.toReversed().map((member) => [member.name, member]));
  const placed = new Set<Member<Filler>>();
  root.members = root.members.slice(0, -1).filter((member) => {
    const parsed = firsts.get(member.name);
    if (!parsed) return true;
    if (placed.has(parsed)) return false;
    placed.add(parsed);
    member.value = parsed.value;
    return true;
  });
  root.members = root.members.concat(members.filter((member) => !placed.has(member)));
}

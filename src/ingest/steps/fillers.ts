// The placeholders in the values of `set`.
import type { FieldValues } from '../../conditions/field-values.js';
import { QUOTE } from '../../json/ascii.js';
import { Literal } from '../../json/byte-writer.js';
import {
  builtInValue,
  DAY_MS,
  dateAt,
  fieldOf,
  SOURCE_NAMES,
  type Template,
} from '../../record/placeholders.js';
import type { Filler, StepContext } from './step.js';

const MAX_CAUSES = 1000;

/** A field alone keeps its type. Anything else gives a string. */
export function fillerOf({ pieces, names, isOnePlaceholder }: Template, context: StepContext): Filler {
  const copied = isOnePlaceholder ? fieldOf(names[0], [...SOURCE_NAMES, ...context.keyWords]) : undefined;
  if (copied !== undefined) {
    const field = context.want(copied);
    return (output, values) => {
      if (values.select(field)) output.copy(values.bytes, values.start, values.end);
      else output.text('null');
    };
  }
  const parts = pieces.map((piece, index) => (index % 2 === 0 ? fixed(piece) : placeholder(piece, context)));
  return (output, values) => {
    output.byte(QUOTE);
    for (let index = 0; index < parts.length; index++) parts[index](output, values);
    output.byte(QUOTE);
  };
}

const insideString = (text: string): Literal => new Literal(JSON.stringify(text).slice(1, -1));

function fixed(text: string): Filler {
  const literal = insideString(text);
  return (output) => output.literal(literal);
}

/** Writes a placeholder's value as a part of a string. */
function placeholder(name: string, context: StepContext): Filler {
  const word = context.keyWords.indexOf(name);
  if (word !== -1) {
    context.wantKey();
    return byCause(
      (values) => values.key,
      (key) => key.split('.')[word] ?? '',
    );
  }
  const fieldName = fieldOf(name, SOURCE_NAMES);
  if (name === 'date') {
    const dayOf = ({ index }: FieldValues): number => Math.floor(context.acceptedAt(index) / DAY_MS);
    return byCause(dayOf, (day) => dateAt(day * DAY_MS));
  }
  if (fieldName === undefined) return byCause(context.file, (file) => builtInValue(name, { file }) ?? '');
  const field = context.want(fieldName);
  return (output, values) => {
    if (!values.select(field)) return;
    if (values.isString) output.copy(values.bytes, values.start + 1, values.end - 1);
    else output.escaped(values.bytes, values.start, values.end);
  };
}

/** Text that follows from something that seldom varies, and so is worked out once for each such cause. */
function byCause<Cause>(causeOf: (values: FieldValues) => Cause, textOf: (cause: Cause) => string): Filler {
  const known = new Map<Cause, Literal>();
  return (output, values) => {
    const cause = causeOf(values);
    let literal = known.get(cause);
    if (literal === undefined) {
      if (known.size === MAX_CAUSES) known.clear();
      literal = insideString(textOf(cause));
      known.set(cause, literal);
    }
    output.literal(literal);
  };
}

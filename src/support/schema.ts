// The schemas that options are built from. They read a value as its writer meant it: one item for a list,
// "8080" for a number, `yes` for true. Two rules keep the JSON Schema right: give a default with `prefault`, since
// zod would leave a `default` out, and put a `transform` inside the helper, or zod would call the option optional.
import { homedir } from 'node:os';
import * as z from 'zod';
import { isMapping, mapValues } from './data.js';
import { ambiguityIn, parseDuration, parseSize } from './units.js';

/** A YAML scalar whose value alone would lose how it was typed: `007`, `1.10`, or nothing at all. */
export class Spelled {
  constructor(
    readonly value: number | boolean | null,
    readonly spelling: string,
  ) {}
}

/** The value without any `Spelled` in it. */
export function plain(value: unknown, keepsDigits = false): unknown {
  if (value instanceof Spelled)
    return keepsDigits && /^\d+$/.test(value.spelling) ? value.spelling : value.value;
  const inner = (each: unknown): unknown => plain(each, keepsDigits);
  if (Array.isArray(value)) return value.map(inner);
  return isMapping(value) ? mapValues(value, inner) : value;
}

/** A number, a boolean or text, as it was typed. */
function spellingOf(value: unknown): string | undefined {
  if (value instanceof Spelled) return value.value === null ? undefined : value.spelling;
  return /^(string|number|boolean)$/.test(typeof value) ? String(value) : undefined;
}

const isNothing = (value: unknown): boolean => (value instanceof Spelled ? value.value : value) === null;

/** Programs that build a config still see the strict input type. */
type Coerced<Schema extends z.ZodType> = z.ZodPreprocess<Schema, z.input<Schema>>;

/** `convert` returns undefined for a value that it leaves to the schema. */
function coerced<Schema extends z.ZodType>(
  schema: Schema,
  convert: (value: unknown) => unknown,
): Coerced<Schema> {
  return z.preprocess((value: z.input<Schema>) => convert(value) ?? plain(value), schema);
}

/** For options that take values of any kind. */
export const asIs = <Schema extends z.ZodType>(schema: Schema): Coerced<Schema> => coerced(schema, plain);

/** As `asIs`, but digits that a number would not keep, as in `007` or a 64-bit id, are text. */
export const keepingDigits = <Schema extends z.ZodType>(schema: Schema): Coerced<Schema> =>
  coerced(schema, (value) => plain(value, true));

export const asText = <Schema extends z.ZodType>(schema: Schema): Coerced<Schema> =>
  coerced(schema, spellingOf);

export const asNumber = <Schema extends z.ZodType>(schema: Schema): Coerced<Schema> =>
  coerced(schema, (value) => (typeof value === 'string' ? decimal.safeParse(value).data : undefined));

const decimal = z
  .string()
  .trim()
  .regex(/^[-+]?(\d+\.?\d*|\.\d+)$/)
  .transform(Number);
const yesOrNo = z.stringbool({ truthy: ['true', 'yes', 'on', '1'], falsy: ['false', 'no', 'off', '0'] });

export const text = asText(z.string());
export const nonEmptyText = asText(z.string().min(1));
export const flag = coerced(z.boolean(), (value) => yesOrNo.safeParse(spellingOf(value)?.trim()).data);
export const filePath = asText(
  z
    .string()
    .min(1)
    .transform((path) => (path.startsWith('~/') ? homedir() + path.slice(1) : path)),
);

function quantity(
  parse: typeof parseSize,
  expected: string,
  explain?: typeof ambiguityIn,
): z.ZodType<number, string | number> {
  return asText(
    z.union([z.string(), z.number()], `expected ${expected}`).transform((value, context) => {
      const parsed = parse(value);
      if (parsed === undefined)
        context.addIssue(explain?.(value) ?? `${JSON.stringify(value)} is not ${expected}`);
      return parsed ?? z.NEVER;
    }),
  );
}

/** An option that gives bytes. */
export const size = quantity(parseSize, 'a size, such as 512KiB or 10MB');
/** An option that gives milliseconds. */
export const duration = quantity(
  parseDuration,
  'a duration with its unit, such as 250ms, 5s or 7d',
  ambiguityIn,
);

const keyword = (value: unknown, choices: readonly string[]): string | undefined =>
  choices.find((each) => each === spellingOf(value)?.trim().toLowerCase());

export const choice = <const Choices extends readonly string[]>(
  choices: Choices,
): Coerced<z.ZodEnum<z.core.util.ToEnum<Choices[number]>>> =>
  coerced(z.enum(choices), (value) => keyword(value, choices));

export const asList = <Schema extends z.ZodArray<z.ZodType>>(schema: Schema): Coerced<Schema> =>
  coerced(schema, (value) => (Array.isArray(value) || spellingOf(value) === undefined ? value : [value]));

export const listOf = <Item extends z.ZodType>(item: Item): Coerced<z.ZodArray<Item>> =>
  asList(z.array(item));

/** As `listOf`, for items that may be mappings. */
export const oneOrListOf = <Item extends z.ZodType>(item: Item): Coerced<z.ZodArray<Item>> =>
  coerced(z.array(item), (value) => (isMapping(value) || spellingOf(value) !== undefined ? [value] : value));

/** Sections under names of the user's choosing. A name alone stands for an empty section. */
export const asNamed = <Schema extends z.ZodType>(schema: Schema): Coerced<Schema> =>
  coerced(schema, (value) =>
    isMapping(value) ? mapValues(value, (each) => (isNothing(each) ? {} : each)) : undefined,
  );

/** The names that each parsed section could have held, for messages about the names that it does hold. */
export const validNames = new WeakMap<object, string[]>();

/** An empty section, or an outright `null`, is as good as none. A bare `token:` is more likely a mistake, and stays. */
function withoutEmpty(section: Record<string, unknown>, { shape }: z.ZodObject): Record<string, unknown> {
  validNames.set(section, Object.keys(shape));
  const isEmpty = (name: string, value: unknown): boolean => {
    if (!Object.hasOwn(shape, name) || !isNothing(value)) return false;
    const [issue] = z.safeParse(shape[name], null).error?.issues ?? [];
    return (
      value === null ||
      !issue ||
      (issue.code === 'invalid_type' && /object|record|array/.test(issue.expected))
    );
  };
  return Object.fromEntries(Object.entries(section).filter(([name, value]) => !isEmpty(name, value)));
}

export const asSection = <Schema extends z.ZodObject>(schema: Schema): Coerced<Schema> =>
  coerced(schema, (value) => (isMapping(value) ? withoutEmpty(value, schema) : undefined));

export const section = <Shape extends z.ZodRawShape>(
  shape: Shape,
): Coerced<z.ZodObject<Shape, z.core.$strict>> => asSection(z.strictObject(shape));

type TypedSchema = z.ZodObject<{ type: z.ZodLiteral<string> }>;

/** A section whose `type` says which of the schemas it follows. */
export function sectionByType<Schema extends TypedSchema>(
  schemas: Schema[],
): Coerced<z.ZodDiscriminatedUnion<[Schema, ...Schema[]], 'type'>> {
  const types = schemas.map(({ shape }) => shape.type.value);
  return coerced(z.discriminatedUnion('type', schemas as [Schema, ...Schema[]]), (value) => {
    const type = isMapping(value) && keyword(value.type, types);
    return type ? { ...withoutEmpty(value, schemas[types.indexOf(type)]), type } : undefined;
  });
}

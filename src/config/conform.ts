// Reads values as their writer meant them, by what the schema expects in each place: one string for a list,
// "8080" for a number, `yes` for true, nothing for an empty section. It also finds the unknown options.

import type * as z from 'zod';
import { formatPath, isMapping, mapValues, type Path } from './data.js';
import { nearest, type Problem, quote, suggest } from './problems.js';

type Schema = z.core.$ZodType;
type Definition = z.core.$ZodTypes['_zod']['def'];
/** The options of each section around a value, outermost first. */
type Around = readonly { path: Path; names: string[] }[];

/** What other log tools call things. A name is offered only where it is valid. */
const OTHER_NAMES = new Map(
  Object.entries({
    inputs: 'sources',
    routes: 'queues',
    outputs: 'sinks',
    topics: 'bindings',
    patterns: 'bindings',
    match: 'bindings',
    filter: 'where',
    include: 'paths',
    files: 'paths',
    directory: 'dir',
    path: 'dir',
    filename: 'path',
    port: 'listen',
    address: 'listen',
    uri: 'url',
    endpoint: 'url',
    file: 'disk',
    tail: 'file',
    stdout: 'console',
    stderr: 'console',
    https: 'http',
    rabbitmq: 'amqp',
  }),
);

function usualName(wrong: string, names: readonly string[]): string | undefined {
  const other = OTHER_NAMES.get(wrong);
  return nearest(wrong, names) ?? names.find((name) => name === other);
}

/** The choice that `value` spells in any letter case, or else `value`. */
function keyword(value: unknown, choices: readonly unknown[]): unknown {
  const plain = (text: unknown): string => String(text).trim().toLowerCase();
  return choices.find((choice) => plain(choice) === plain(value)) ?? value;
}

/** What a schema takes in, under its defaults and transforms. */
function definitionOf(schema: Schema): Definition {
  const definition = schema._zod.def as Definition;
  if ('innerType' in definition) return definitionOf(definition.innerType);
  if (definition.type === 'lazy') return definitionOf(definition.getter());
  return definition.type === 'pipe' ? definitionOf(definition.in) : definition;
}

function kindOf(value: unknown): string {
  return Array.isArray(value) ? 'array' : value === null ? 'null' : typeof value;
}

function kindTakenBy(schema: Schema): string {
  const definition = definitionOf(schema);
  if (definition.type === 'literal') return kindOf(definition.values[0]);
  return { record: 'object', enum: 'string' }[definition.type as string] ?? definition.type;
}

const tagOf = (definition: Definition): string | undefined =>
  (definition as Partial<z.core.$ZodDiscriminatedUnionDef>).discriminator;

export class Conformer {
  readonly problems: Problem[] = [];
  /** Places whose fault is already told, so that the schema's complaint would be an echo. */
  readonly explained: Path[] = [];
  readonly #spelling: (path: Path) => string | undefined;

  /** `spelling` gives a number, boolean or null as it was typed: 1.10, not 1.1. */
  constructor(spelling: (path: Path) => string | undefined) {
    this.#spelling = spelling;
  }

  conform(schema: Schema, value: unknown, path: Path = [], around: Around = []): unknown {
    const definition = definitionOf(schema);
    if (value === null) return definition.type === 'object' ? {} : null;
    const text = typeof value === 'string' ? value.trim() : '';
    switch (definition.type) {
      case 'object':
        return isMapping(value) ? this.#section(definition, value, path, around) : value;
      case 'record':
        return isMapping(value) ? this.#named(definition.valueType, value, path, around) : value;
      case 'array':
        if (value === undefined || isMapping(value)) return value;
        if (!Array.isArray(value)) return [this.conform(definition.element, value, path, around)];
        return value.map((item, index) => this.conform(definition.element, item, [...path, index], around));
      case 'union':
        return this.#oneOf(schema, definition, value, path, around);
      case 'string':
        return /number|boolean/.test(typeof value) ? (this.#spelling(path) ?? String(value)) : value;
      case 'enum':
        return keyword(value, Object.values(definition.entries));
      case 'number':
        return /^[-+]?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : value;
      case 'boolean':
        if (value === 0 || /^(false|no|off|0)$/i.test(text)) return false;
        return value === 1 || /^(true|yes|on|1)$/i.test(text) || value;
      default:
        return value;
    }
  }

  #section(
    { shape, catchall }: z.core.$ZodObjectDef,
    section: Record<string, unknown>,
    path: Path,
    around: Around,
  ): unknown {
    const names = Object.keys(shape);
    const conformed: [string, unknown][] = [];
    for (const [name, value] of Object.entries(section)) {
      const schema = Object.hasOwn(shape, name) ? shape[name] : catchall;
      if (schema?._zod.def.type === 'never') this.#unknown(name, names, path, around);
      else if (!schema) conformed.push([name, value]);
      else if (value !== null || this.#lacksValue(schema, [...path, name])) {
        conformed.push([name, this.conform(schema, value, [...path, name], [...around, { path, names }])]);
      }
    }
    return Object.fromEntries(conformed);
  }

  /** An empty section, or an outright `null`, is as good as none. A bare `token:` is more likely a slip. */
  #lacksValue(schema: Schema, path: Path): boolean {
    return this.#spelling(path) === '' && !/object|array|unknown/.test(kindTakenBy(schema));
  }

  #unknown(name: string, names: string[], path: Path, around: Around): void {
    const [head = name] = name.split(/\s*[:=.]/);
    const meant = usualName(name, names) ?? names.find((each) => each === head);
    const home = around.findLast((outer) => outer.names.includes(name));
    let mend = suggest(meant ?? name, names);
    if (meant === head) mend = `write "${head}: " and then its value`;
    else if (!meant && home)
      mend = `it belongs in ${formatPath(home.path) || 'the top level'}: indent it less`;
    if (meant) this.explained.push([...path, meant]);
    this.problems.push({
      path: [...path, name],
      inName: true,
      message: `unknown option ${quote(name)}; ${mend}`,
    });
  }

  /** Things under names of the user's choosing. */
  #named(schema: Schema, things: Record<string, unknown>, path: Path, around: Around): unknown {
    const tag = tagOf(definitionOf(schema));
    if (tag && typeof things[tag] === 'string') {
      const example = `{ main: { ${tag}: ${things[tag]}, ... } }`;
      this.problems.push({
        path,
        message: `each of the ${String(path.at(-1))} needs a name; write ${example}`,
      });
      return things;
    }
    return mapValues(things, (thing, name) => this.conform(schema, thing, [...path, name], around));
  }

  #oneOf(schema: Schema, union: z.core.$ZodUnionDef, value: unknown, path: Path, around: Around): unknown {
    const tag = tagOf(union as Definition);
    if (tag) return isMapping(value) ? this.#tagged(union.options, tag, value, path, around) : value;
    const taking = (kind: string): Schema[] => union.options.filter((option) => kindTakenBy(option) === kind);
    // A scalar that is parsed further, such as a size or a word of the key, is parsed as it was typed.
    const scalarsOnly = union.options.every((option) => /string|number|boolean/.test(kindTakenBy(option)));
    if (scalarsOnly && taking('string').length > 0 && isTransformed(schema))
      return this.#spelling(path) ?? value;
    const fitting = taking(kindOf(value));
    if (fitting.length > 0) return fitting.length > 1 ? value : this.conform(fitting[0], value, path, around);
    const scalars = ['number', 'boolean', 'string'].flatMap(taking);
    return scalars.map((option) => this.conform(option, value, path)).find((each) => each !== value) ?? value;
  }

  #tagged(
    options: readonly Schema[],
    tag: string,
    section: Record<string, unknown>,
    path: Path,
    around: Around,
  ): unknown {
    const types = options.map((option) => String([...(option._zod.propValues?.[tag] ?? [])][0]));
    const given = keyword(section[tag], types);
    const chosen = options[types.indexOf(given as string)];
    if (chosen) return this.conform(chosen, { ...section, [tag]: given }, path, around);
    const misspelt = Object.keys(section).find((name) => nearest(name.split(':')[0], [tag]));
    if (given === undefined && misspelt) this.#unknown(misspelt, [tag], path, around);
    else {
      const cause = given == null ? `${formatPath(path)} has no ${tag}` : `unknown ${tag} ${quote(given)}`;
      const meant = usualName(String(given), types) ?? '';
      this.problems.push({ path: [...path, tag], message: `${cause}; ${suggest(meant, types)}` });
    }
    return section;
  }
}

function isTransformed(schema: Schema): boolean {
  const definition = schema._zod.def as Definition;
  return 'innerType' in definition ? isTransformed(definition.innerType) : definition.type === 'pipe';
}

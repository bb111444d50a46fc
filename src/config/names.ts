// Messages for options and types that do not exist, with the name that was probably meant.
import type * as z from 'zod';
import { formatPath, isMapping, type Path, valueAt } from '../support/data.js';
import { validNames } from '../support/schema.js';
import { nameOnly, nearest, type Problem, quote, suggest } from './problems.js';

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
    transforms: 'steps',
    processors: 'steps',
    filters: 'steps',
    if: 'when',
    where: 'when',
    condition: 'when',
    add: 'set',
    delete: 'remove',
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

export function findUnknownNames(issues: readonly z.core.$ZodIssue[], data: unknown): Problem[] {
  const namesAt = (path: Path): string[] => validNames.get(valueAt(data, path) as object) ?? [];

  function unknownOption(path: Path, name: string, names = namesAt(path)): Problem {
    const [head] = name.split(/\s*[:=.]/);
    const meant = usualName(name, names) ?? names.find((each) => each === head);
    const home = path.map((_, end) => path.slice(0, end)).findLast((outer) => namesAt(outer).includes(name));
    let fix = suggest(meant ?? name, names);
    if (meant === head) fix = `write "${head}: " and then its value`;
    else if (!meant && home) fix = `it belongs in ${formatPath(home) || 'the top level'}: indent it less`;
    const message = `unknown option ${quote(nameOnly(name))}; ${fix}`;
    return { path: [...path, name], inName: true, message, explains: meant ? [...path, meant] : undefined };
  }

  function unknownType(path: Path, section: Record<string, unknown>, types: string[]): Problem {
    const { type } = section;
    const misspelt = Object.keys(section).find((name) => nearest(name.split(':')[0], ['type']));
    if (type === undefined && misspelt) return unknownOption(path, misspelt, ['type']);
    const cause = type == null ? `${formatPath(path)} has no type` : `unknown type ${quote(type)}`;
    return {
      path: [...path, 'type'],
      message: `${cause}; ${suggest(usualName(String(type), types) ?? '', types)}`,
    };
  }

  return issues.flatMap((issue) => {
    const { path, input } = issue;
    const parent = path.slice(0, -1);
    if (issue.code === 'unrecognized_keys') return issue.keys.map((name) => unknownOption(path, name));
    if (issue.code === 'invalid_union' && 'options' in issue && isMapping(input))
      return unknownType(parent, input, issue.options as string[]);
    if (!/^(sources|queues\.[^.]+\.sinks)\.type$/.test(formatPath(path)) || typeof input !== 'string')
      return [];
    const example = `{ main: { type: ${input}, ... } }`;
    return { path: parent, message: `each of the ${String(parent.at(-1))} needs a name; write ${example}` };
  });
}

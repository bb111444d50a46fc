// The `body` option: any JSON shape, checked and turned into JSON text, in which a number keeps its digits.
import * as z from 'zod';
import { SINK_NAMES, Template } from '../../src/record/placeholders.js';
import { isMapping, type Path } from '../../src/support/data.js';
import { Spelled } from '../../src/support/schema.js';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i;
const USUAL_NAMES = ['msg', 'message', 'count', 'system', 'level', 'type', ...SINK_NAMES];
/** Other template languages' `{{ msg }}`, and `{ msg }`. */
const MISSPELLED = /\{\{ *[\p{L}_@.][\p{L}\p{N}_@.]* *\}\}|\{ +[\p{L}_@][\p{L}\p{N}_@.]* +\}/u;

type Refuse = (path: Path, message: string) => void;

/** YAML reads an unquoted `{err.message}` or `{ msg }` as a mapping with one name and no value. */
function isUnquotedPlaceholder(mapping: Record<string, unknown>): boolean {
  const [name, ...others] = Object.keys(mapping);
  return others.length === 0 && mapping[name] === null && (/[.@{]/.test(name) || USUAL_NAMES.includes(name));
}

function jsonOf(value: unknown, path: Path, refuse: Refuse): string {
  if (Array.isArray(value)) return `[${value.map((item, index) => jsonOf(item, [...path, index], refuse))}]`;
  if (isMapping(value)) {
    if (isUnquotedPlaceholder(value))
      refuse(
        path,
        'YAML reads these braces as a mapping; put a placeholder in quotes, as in "{err.message}"',
      );
    const members = Object.entries(value).map(([name, item]) => {
      if (item !== null && new Template(name).names.length > 0)
        refuse([...path, name], 'a name takes no placeholders; only values do');
      return `${JSON.stringify(name)}:${jsonOf(item, [...path, name], refuse)}`;
    });
    return `{${members}}`;
  }
  if (value instanceof Spelled) {
    if (value.value === null) refuse(path, 'has no value; write null, or use quotes if it starts with #');
    if (typeof value.value !== 'number') return String(value.value);
    if (JSON_NUMBER.test(value.spelling)) return value.spelling;
    // Digits such as 007 or +4420 are a code, and 0xff0000 is a colour.
    return JSON.stringify(/^\+?\d+$/.test(value.spelling) ? value.spelling : jsonNumber(value.value));
  }
  if (typeof value === 'string' && MISSPELLED.test(value))
    refuse(path, 'a placeholder has single braces and no spaces, as in {msg}; {{} writes a brace');
  return JSON.stringify(typeof value === 'number' ? jsonNumber(value) : value) ?? 'null';

  function jsonNumber(number: number): number {
    if (!Number.isFinite(number)) refuse(path, 'JSON has no such number');
    return number;
  }
}

export const bodyOption = z.lazy(() =>
  z
    .union([z.record(z.string(), z.unknown()), z.array(z.unknown())])
    .transform((shape, context) =>
      jsonOf(shape, [], (path, message) => context.addIssue({ code: 'custom', path: [...path], message })),
    ),
);

// Settings that are valid as typed, but look like another tool's syntax and so would silently do nothing.
// A few are meant literally, so they are not errors. They are reported wherever the config is used.
// No message repeats a value that could be a secret.
import { namesIn } from '../ingest/path-pattern.js';
import { listPlaceholders, SOURCE_NAMES, unknownPlaceholder } from '../record/placeholders.js';
import { formatPath, isMapping, type Path } from '../support/data.js';
import type { Reporter } from '../support/reporter.js';
import { sourceType } from './plugins.js';
import type { Problem } from './problems.js';
import type { Config } from './schema.js';

/** JSONPath, jq, JSON Pointer, VRL's metadata, Fluent Bit's accessors, regular expressions and stray blanks. */
const FOREIGN_PATH = /^\$[.[]|^\$\w+\['|^[./%^\s]|[$\s]$|[|\\]|\(\?|->/;
const FOREIGN_PLACEHOLDER = /%\{.*\}|\{\{.*\}\}|%Y/;

const FOREIGN_EXPRESSIONS: [RegExp, string][] = [
  [/\\\\[dswb[.]/i, 'a doubled backslash matches a backslash; in single quotes write \\d, not \\\\d'],
  [/\[:\w+:\]/, 'JavaScript has no classes such as [:digit:]; use \\d, \\s or [a-z]'],
  [/(?<!\\)\\[AzZ]/, 'in JavaScript \\A and \\z are plain letters; use ^ and $'],
  [
    /(?<!\\)\\[aeEGhHKQR]/,
    'in JavaScript an escape such as \\h or \\Q is a plain letter; use [ \\t] for \\h',
  ],
  [/(?<!\\)\\[pPx]\{/, 'without flags, \\p{…} and \\x{…} are plain text; list the characters in brackets'],
  [/%\{\w+[:}]/, 'grok patterns such as %{IP} are plain text here; write the expression out'],
  [/^\/.*[\\^[(].*\/[a-z]*$/, 'the slashes around it are matched too; remove them'],
];

/** Each text in a config, with its path. */
function* textsIn(value: unknown, path: Path): Generator<[Path, string]> {
  if (typeof value === 'string') yield [path, value];
  if (Array.isArray(value))
    for (const [index, item] of value.entries()) yield* textsIn(item, [...path, index]);
  if (isMapping(value))
    for (const [name, item] of Object.entries(value)) yield* textsIn(item, [...path, name]);
}

/** The path within its source, queue or sink. */
function optionAt(path: Path): string {
  if (path[0] === 'queues' && path[2] === 'sinks') return formatPath(path.slice(4));
  return formatPath(path[0] === 'queues' || path[0] === 'sources' ? path.slice(2) : path);
}

function causeOf(option: string, value: string, hasFiles: boolean, pathNames: string[]): string | undefined {
  if (
    /^redact\[|^steps\[\d+\]\.remove\[|^key\..*\.fields\[|^(sample|dedupe|throttle|alert)\.by\b/.test(option)
  ) {
    const fix = /^(redact|steps)/.test(option) ? ', or ["name"] for a field that has such a name' : '';
    return FOREIGN_PATH.test(value)
      ? `this is read as a field's literal name; write a path as a.b${fix}`
      : undefined;
  }
  if (
    /^multiline\.start$|\b(format|mask)(\[\d+\])?\.pattern$|\b(where|when|drop)\b.*\.matches\b/.test(option)
  )
    return FOREIGN_EXPRESSIONS.find(([syntax]) => syntax.test(value))?.[1];
  if (/^(defaults|addFields)\.|^key\..*\.default$/.test(option)) {
    const names = [...SOURCE_NAMES, ...pathNames];
    const unknown = FOREIGN_PLACEHOLDER.exec(value)?.[0] ?? unknownPlaceholder(value, names);
    if (unknown) return `${unknown} stays as it is; the placeholders are ${listPlaceholders(names)}`;
    return !hasFiles && /\{file/.test(value)
      ? 'this source reads no files, so the placeholder is empty'
      : undefined;
  }
  if (/^steps\[\d+\]\.set\./.test(option) && /%\{.*\}|\{\{.*\}\}/.test(value))
    return "this looks like another tool's template; write a field as {name}";
  if (
    /^(where|options|steps|pathFields|body)\b|^time\.format$|(^|\.)(password|token|passphrase)$/.test(option)
  )
    return undefined;
  // The sinks fill the {names} in these.
  const isTemplate = /^(path$|index$|prefix$|labels\.)/.test(option);
  const found = FOREIGN_PLACEHOLDER.test(value) || (!isTemplate && /\{[a-z][\w.]*\}/i.test(value));
  return found ? 'this looks like a placeholder, but is used as typed' : undefined;
}

export function* findIneffective({ key, redact, steps, sources, queues }: Config): Generator<Problem> {
  for (const [path, value] of textsIn({ key, redact, steps, sources, queues }, [])) {
    const hasFiles = path[0] !== 'sources' || sourceType(sources[path[1] as string]).files !== undefined;
    const owners = path[0] === 'sources' ? [sources[path[1] as string]] : Object.values(sources);
    const pathNames = owners.flatMap((source) => namesIn(sourceType(source).files?.(source).pathFields));
    const cause = causeOf(optionAt(path), value, hasFiles, pathNames);
    if (cause) yield { path, message: cause };
  }
}

export function reportIneffective(config: Config, report: Reporter): void {
  for (const { path, message } of findIneffective(config)) {
    const line = `warning: ${formatPath(path)}: ${message}`;
    report.once(line, line);
  }
}

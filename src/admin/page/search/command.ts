// A query as a command for a POSIX shell. Values come from records and shared links, so each stays one word.
import type { QueryText } from '../../../search/query.js';

/** A terminal would act on a pasted control character, even between quotes. */
const CONTROL = /\p{Cc}/gu;

function quoted(word: string): string {
  if (/^[\w.:][\w.:=/-]*$/.test(word)) return word;
  const escaped = (char: string): string => `'$'\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}''`;
  return `'${word.replaceAll("'", "'\\''").replace(CONTROL, escaped)}'`;
}

export function commandFor({
  patterns = [],
  where,
  grep,
  ignoreCase,
  queue,
  since,
  until,
}: QueryText): string {
  const options = Object.entries({ where, grep, queue, since, until }).flatMap(([name, values = []]) =>
    [values].flat().map((value) => `--${name} ${quoted(value)}`),
  );
  if (ignoreCase) options.push('--ignore-case');
  const keys = patterns.map(quoted);
  const looksLikeOption = patterns.some((pattern) => pattern.startsWith('-'));
  return ['topiclog search', ...(looksLikeOption ? [...options, '--', ...keys] : [...keys, ...options])].join(
    ' ',
  );
}

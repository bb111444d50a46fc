// The options with which `search`, `replay` and `tail` choose records. Every command loads this file.
import { type Command, InvalidArgumentError } from 'commander';
import type { QueryText } from '../search/query.js';

export interface FilterOptions extends Omit<QueryText, 'patterns'> {
  limit?: number;
}

export interface SourceOptions {
  file?: string[];
  source?: string;
  format?: string;
  multiline?: string;
}

export const repeated = (value: string, before: string[] = []): string[] => [...before, value];

function toCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

export const withFilters = (command: Command): Command =>
  command
    .argument('[pattern...]', 'key patterns, in quotes: * is one word, # is zero or more (default: #)')
    .option('--since <time>', "from this time on, by the record's own: 2h, 7d, 2027-01-31, 2027-01-31T09:00Z")
    .option('--until <time>', 'before this time')
    .option('--where <condition>', "such as 'status>=500', req.id=r7 or 'level>=warn'; repeatable", repeated)
    .option('--grep <text>', 'the record holds this literal text; repeatable', repeated)
    .option('-i, --ignore-case', 'for --grep')
    .option('--limit <count>', 'stop after so many records', toCount);

/** For the commands that read stored records. */
export const withSources = (command: Command): Command =>
  command
    .option('--queue <name>', 'only what this queue retains, as its sinks get it')
    .option('--file <path>', 'read this file or glob instead; repeatable', repeated)
    .option('--source <name>', 'read the files as this source would')
    .option('--format <name>', 'read the files in this format, such as nginx or logfmt')
    .option(
      '--multiline <start>',
      "join the files' lines: stacktrace, or a regular expression for a first line",
    );

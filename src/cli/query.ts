// From a command's arguments to a query, and to the records that it matches.
import { existsSync, statSync } from 'node:fs';
import { parseConfig } from '../config/load.js';
import type { Config } from '../config/schema.js';
import { bindingFaults, unrankedIn } from '../config/warnings.js';
import type { Matches, SearchControl } from '../search/matches.js';
import { parseQuery, type Query, QueryError } from '../search/query.js';
import { type ConfigOption, chosenFile, configOrStarter, DEFAULT_FILE, starterText } from './config-file.js';
import { report, UsageError } from './output.js';
import type { FilterOptions, SourceOptions } from './query-options.js';

export interface Search {
  config: Config;
  query: Query;
  /** Empty for a search of retained records. */
  files: string[];
  run(control: SearchControl): AsyncGenerator<Matches>;
}

const isFile = (path: string): boolean => existsSync(path) && !statSync(path).isDirectory();
const namesFile = (text: string): boolean =>
  isFile(text) || /^-$|\/|\.(log|gz|(nd)?jsonl?|txt)(\.\d+)?$/.test(text);
const asUsage = (error: unknown): unknown =>
  error instanceof QueryError ? new UsageError(error.message) : error;

export function queryOf(patterns: string[], options: FilterOptions): Query {
  try {
    return parseQuery({ ...options, patterns });
  } catch (error) {
    throw asUsage(error);
  }
}

/** Says what in the query cannot mean what it seems to. Keys that senders give outright can be anything. */
export function warnOf({ patterns, where }: Query, config: Config): void {
  const faultOf = bindingFaults(config);
  for (const pattern of patterns) {
    const fault = isFile(pattern)
      ? `"${pattern}" is the name of a file; put a pattern in quotes, and a file after --file`
      : faultOf(pattern);
    if (fault) report.say(`the pattern ${fault}`);
  }
  for (const message of where ? unrankedIn(where, config) : []) report.say(message);
}

export function searchOf(args: string[], options: ConfigOption & FilterOptions & SourceOptions): Search {
  const { file, source, format } = options;
  if (!file && (source ?? format) !== undefined) throw new UsageError('--source and --format go with --file');
  // After the shell has expanded a glob, only its first name is the option's.
  const files = file ? [...file, ...args.filter(namesFile)] : [];
  const query = queryOf(file ? args.filter((each) => !namesFile(each)) : args, options);
  const config =
    file && !chosenFile(options) ? parseConfig(starterText(), DEFAULT_FILE) : configOrStarter(options);
  warnOf(query, config);

  async function* run(given: SearchControl): AsyncGenerator<Matches> {
    const control = { report, ...given };
    try {
      if (!file) yield* (await import('../search/retained.js')).searchRetained(config, query, control);
      else
        yield* (await import('../search/files/index.js')).searchFiles(
          config,
          query,
          { paths: files, source, format },
          control,
        );
    } catch (error) {
      throw asUsage(error);
    }
  }
  return { config, query, files, run };
}

// From a command's arguments to a query, and to the records that it matches.
import { existsSync, statSync } from 'node:fs';
import { parseConfig } from '../config/load.js';
import type { Config } from '../config/schema.js';
import type { Matches, SearchControl } from '../search/matches.js';
import { parseQuery, type Query, QueryError } from '../search/query.js';
import { warningsOf } from '../search/warnings.js';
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

export function warnOf(query: Query, config: Config): void {
  for (const name of query.patterns.filter(isFile))
    report.say(`"${name}" is the name of a file; put a pattern in quotes, and a file after --file`);
  const patterns = query.patterns.filter((pattern) => !isFile(pattern));
  for (const warning of warningsOf({ ...query, patterns }, config)) report.say(warning);
}

/** Files need no config. */
function configFor(options: ConfigOption & SourceOptions): Config {
  if (options.file && !chosenFile(options)) return parseConfig(starterText(), DEFAULT_FILE);
  try {
    return configOrStarter(options);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${error.message}; or read files with --file`) : error;
  }
}

export function searchOf(args: string[], options: ConfigOption & FilterOptions & SourceOptions): Search {
  const { file, source, format, multiline } = options;
  if (!file && (source ?? format ?? multiline) !== undefined)
    throw new UsageError('--source, --format and --multiline go with --file');
  // After the shell has expanded a glob, only its first name is the option's.
  const files = file ? [...file, ...args.filter(namesFile)] : [];
  const query = queryOf(file ? args.filter((each) => !namesFile(each)) : args, options);
  const config = configFor(options);
  warnOf(query, config);

  async function* run(given: SearchControl): AsyncGenerator<Matches> {
    const control = { report, ...given };
    try {
      if (!file) yield* (await import('../search/retained.js')).searchRetained(config, query, control);
      else
        yield* (await import('../search/files/index.js')).searchFiles(
          config,
          query,
          { paths: files, source, format, multiline },
          control,
        );
    } catch (error) {
      throw asUsage(error);
    }
  }
  return { config, query, files, run };
}

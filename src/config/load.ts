// From a file or an object to a checked config, or to one error that tells every problem.

import { dirname, resolve } from 'node:path';
import { isMapping, startsWith, valueAt } from '../support/data.js';
import { filePath, plain } from '../support/schema.js';
import { describeError } from '../support/text.js';
import { formatSize, MiB } from '../support/units.js';
import { findConflicts } from './conflicts.js';
import { onlyPrints } from './consoles.js';
import { hasChanged, hashOf, readConfigText } from './file.js';
import { narrowUnions, toProblem, wording } from './issues.js';
import { findUnknownNames } from './names.js';
import { pluginSchemas } from './plugin-schemas.js';
import { ConfigError, type Problem } from './problems.js';
import { type Config, type ConfigInput, configSchemaWith } from './schema.js';
import { spoolDirOf } from './spool-dir.js';
import { Variables } from './variables.js';
import { YamlFile } from './yaml.js';

/** Top-level keys for others' use: an editor's schema, and a home for anchors. */
export const IGNORED_KEY = /^(\$schema$|x-)/;

const MAX_CONFIG_SIZE = 4 * MiB;

interface LocatedConfig {
  config: Config;
  /** A later finding about the config, as `file:line:column: message`. */
  locate(problem: Problem): string;
}

/** Reads a YAML file, or takes an object that names `spool.dir`. Throws `ConfigError`. */
export function loadConfig(source: string | ConfigInput): Config {
  return typeof source === 'string' ? parseConfig(readConfigText(source), source) : check(source).config;
}

/** Checks `text` as if it were the content of `file`. Throws `ConfigError`. */
export const parseConfig = (text: string, file: string): Config => parseLocated(text, file).config;

export function parseLocated(text: string, file: string): LocatedConfig {
  if (text.length > MAX_CONFIG_SIZE) {
    throw new ConfigError([`${file}: a config is at most ${formatSize(MAX_CONFIG_SIZE)}; is this a log?`]);
  }
  const yaml = new YamlFile(text, file);
  if (yaml.data === undefined) {
    const problems = yaml.problems.map(({ offset, message }) => `${yaml.place(offset)}: ${message}`);
    throw new ConfigError(problems, spoolDirOf(yaml.rawValueAt(['spool', 'dir']), file));
  }
  const { config, locate } = check(yaml.data, yaml, resolve(file));
  return { config: { ...config, textHash: hashOf(text) }, locate };
}

/** What the config's file says now, or `config` itself if that is the same or of no use. The owner reports why. */
export function latestConfig(config: Config): Config {
  if (config.file === undefined || !hasChanged(config)) return config;
  try {
    const latest = loadConfig(config.file);
    return latest.spool.dir === config.spool.dir ? latest : config;
  } catch {
    return config;
  }
}

function check(written: unknown, yaml?: YamlFile, file?: string): LocatedConfig {
  const place = (offset: number): string => yaml?.place(offset) ?? 'config';
  if (!isMapping(written)) {
    const cause = plain(written) == null ? 'the config is empty' : 'this is not a config';
    throw new ConfigError([`${place(0)}: ${cause}; it needs a "queues:" section`]);
  }
  const variables = new Variables((path) => yaml?.isUnquoted(path) ?? false);
  let data: unknown;
  try {
    const ours = Object.entries(written).filter(([key]) => !IGNORED_KEY.test(key));
    data = variables.expand(Object.fromEntries(ours));
  } catch (error) {
    throw new ConfigError([`${place(0)}: the config cannot be read: ${describeError(error)}`]);
  }

  const baseDir = file ? dirname(file) : process.cwd();
  const givenDir = filePath.safeParse(valueAt(data, ['spool', 'dir'])).data;
  const dir = spoolDirOf(givenDir, file);
  const schemas = pluginSchemas(Object(data));
  // Compiling the schema would take longer than this one use of it.
  const parsed = configSchemaWith(schemas).safeParse(data, {
    error: wording,
    jitless: true,
    reportInput: true,
  });
  const issues = narrowUnions(parsed.error?.issues ?? []);

  const problems = [...variables.problems];
  const addNew = (found: Problem[]): void => {
    const told = problems.flatMap(({ path, explains }) => (explains ? [path, explains] : [path]));
    problems.push(...found.filter(({ path }) => !told.some((known) => startsWith(path, known))));
  };
  addNew(findUnknownNames(issues, data));
  addNew(issues.filter(({ code }) => code !== 'unrecognized_keys').map(toProblem));
  addNew(findConflicts(data, schemas, baseDir, dir));
  const needsSpool =
    !parsed.success || !onlyPrints(parsed.data) || Object.keys(parsed.data.sources).length > 0;
  if (!file && givenDir === undefined && needsSpool) {
    addNew([
      { path: ['spool', 'dir'], message: 'a config that is an object has no spool.dir; name a folder' },
    ]);
  }

  const toTextProblem = (problem: Problem): { offset: number; message: string } => ({
    offset: yaml?.offsetOf(problem.path, problem.inName) ?? 0,
    message: variables.conceal(problem),
  });
  const format = ({ offset, message }: ReturnType<typeof toTextProblem>): string =>
    `${place(offset)}: ${message}`;
  const placed = [...(yaml?.problems ?? []), ...problems.map(toTextProblem)].sort(
    (a, b) => a.offset - b.offset,
  );
  if (!parsed.success || placed.length > 0) throw new ConfigError(placed.map(format), dir);

  const meaning = {
    ...parsed.data,
    spool: { ...parsed.data.spool, dir },
    baseDir,
  };
  const fingerprint = hashOf(JSON.stringify({ ...meaning, tests: undefined }));
  return { config: { ...meaning, file, fingerprint }, locate: (problem) => format(toTextProblem(problem)) };
}

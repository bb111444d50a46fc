// Which sources a run has: the config's, and those that its arguments and its stdin imply.
import { existsSync, fstatSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { outputsOf } from '../config/endpoints.js';
import { readsFile, realPath } from '../config/paths.js';
import { sourceType } from '../config/plugins.js';
import type { Config, SourceConfig } from '../config/schema.js';
import { fileSourceOptions } from '../sources/file/options.js';
import { type StdinSourceOptions, stdinSourceOptions } from '../sources/stdin/options.js';
import { report, UsageError } from './output.js';

// No config can give a source these names.
const FILES_SOURCE = '(arguments)';
const STDIN_SOURCE = '(stdin)';
const pipeSource = (index: number): string => `(pipe${index + 1})`;

interface Inputs {
  files: string[];
  /** They have no position to go on from, so they are read as stdin is. */
  pipes: string[];
  stdin: boolean;
  once: boolean;
}

const namesStdin = (argument: string): boolean => argument === '-' || argument === '/dev/stdin';
const namesPipe = (argument: string): boolean => existsSync(argument) && statSync(argument).isFIFO();

/** A terminal is not, nor is the /dev/null that a service manager gives. */
export const isStdinPiped = (): boolean => !fstatSync(0).isCharacterDevice();

/** Decided once, at the start: a reload does not cut a pipe off. */
export function inputsOf(args: string[], config: Config, once: boolean): Inputs {
  if (args.length > 0) {
    const paths = [...new Set(args)].filter((each) => !namesStdin(each));
    const files = paths.filter((each) => !namesPipe(each));
    // Two readers of one pipe would each get parts of its lines.
    const pipes = new Map(paths.filter(namesPipe).map((pipe) => [realPath(pipe, process.cwd()), pipe]));
    return { files, pipes: [...pipes.values()], stdin: args.some(namesStdin), once };
  }
  const types = Object.values(config.sources).map(sourceType);
  if (types.length > 0 && !types.some((type) => type.readsStdin) && fstatSync(0).isFIFO()) {
    report.say('stdin is not read, since the config has sources; "topiclog run -" reads it too');
  }
  return { files: [], pipes: [], stdin: types.length === 0 && isStdinPiped(), once };
}

const streamOf = (pipe?: string): StdinSourceOptions => ({
  ...stdinSourceOptions.parse({ type: 'stdin' }),
  pipe,
});

export function chooseSources(
  config: Config,
  { files, pipes, stdin, once }: Inputs,
): Record<string, SourceConfig> {
  const configured = Object.entries(config.sources).filter(
    ([, source]) => !(once && sourceType(source).port),
  );
  const sources = Object.fromEntries(configured);
  if (stdin && !configured.some(([, each]) => sourceType(each).readsStdin))
    sources[STDIN_SOURCE] = streamOf();
  for (const [index, pipe] of pipes.entries()) sources[pipeSource(index)] = streamOf(pipe);

  for (const file of [...files, ...pipes]) refuseLoop(file, config);
  // A file that a configured source reads anyway must not be read twice.
  const readers = configured
    .flatMap(([, each]) => sourceType(each).files?.(each) ?? [])
    .map((each) => readsFile(each, config.baseDir));
  const paths = files
    .map((file) => resolve(file))
    .filter((path) => !(existsSync(path) && readers.some((reads) => reads(realPath(path, config.baseDir)))));
  if (paths.length > 0) sources[FILES_SOURCE] = fileSourceOptions.parse({ type: 'file', paths });
  return sources;
}

function refuseLoop(file: string, config: Config): void {
  const reads = readsFile({ paths: [file], exclude: [] }, process.cwd());
  for (const { id, path } of outputsOf(config)) {
    if (!reads(realPath(path, config.baseDir))) continue;
    throw new UsageError(`sink ${id} writes to ${file}, so records would loop; read a copy of it`);
  }
}

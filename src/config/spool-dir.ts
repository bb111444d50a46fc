// Which folder is a config's spool. The default is named after the config's file, so a rename could strand it.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, parse, resolve } from 'node:path';
import type { Reporter } from '../support/reporter.js';
import type { Config } from './schema.js';

const EXTENSIONS = ['.yaml', '.yml', '.json'];

const spoolsBeside = (file: string): string => resolve(dirname(file), '.topiclog');

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** `given` is the config's `spool.dir`. A config whose extension alone has changed keeps its spool. */
export function spoolDirOf(given: unknown, file = '.'): string {
  if (given && typeof given === 'string') return resolve(dirname(file), given);
  const spoolOf = (name: string): string => join(spoolsBeside(file), name);
  const formerNames = EXTENSIONS.map((extension) => parse(file).name + extension).filter(
    (name) => !existsSync(join(dirname(file), name)),
  );
  return spoolOf(
    [basename(file), ...formerNames].find((name) => existsSync(spoolOf(name))) ?? basename(file),
  );
}

/**
 * Names the default spools beside a config that no config leads to any more: while they hold records, and
 * before the config's own spool is made, since a new spool reads every file from its start.
 */
export function reportStrandedSpools({ file, spool }: Config, report: Reporter): void {
  if (file === undefined) return;
  const folder = dirname(file);
  const spools = namesIn(spoolsBeside(file)).map((name) => join(spoolsBeside(file), name));
  for (const dir of spools) {
    if (dir === spool.dir || !existsSync(join(dir, 'inbox'))) continue;
    const isAnothers = [basename(dir), ...EXTENSIONS.map((extension) => parse(dir).name + extension)]
      .map((name) => join(folder, name))
      .some((other) => other !== file && existsSync(other));
    const holdsRecords = ['segments', 'inbox'].some((part) => namesIn(join(dir, part)).length > 0);
    if (isAnothers || (!holdsRecords && existsSync(spool.dir))) continue;
    report.once(
      `stranded ${dir}`,
      `no config here uses the spool ${dir}${holdsRecords ? ', which may hold undelivered records' : ''}; ` +
        'to go on with it, name it in spool.dir, or else delete it',
    );
  }
}

// Which config a command uses.
import { existsSync, readFileSync } from 'node:fs';
import { loadConfig, parseConfig } from '../config/load.js';
import type { Config } from '../config/schema.js';
import { reportStrandedSpools } from '../config/spool-dir.js';
import { report, UsageError } from './output.js';

export const DEFAULT_FILE = 'topiclog.yaml';

export interface ConfigOption {
  /** The file that `-c` or TOPICLOG_CONFIG names. */
  config?: string;
}

/** A file of the package's config folder, as found from the bundle in dist. */
export const shippedFile = (name: string): URL => new URL(`../config/${name}`, import.meta.url);

export const starterText = (): string => readFileSync(shippedFile(DEFAULT_FILE), 'utf8');

/** The file that was named or that is here, if there is one. */
export const chosenFile = ({ config }: ConfigOption): string | undefined =>
  config ?? [DEFAULT_FILE, 'topiclog.yml'].find((name) => existsSync(name));

/**
 * With no file, the starter stands in for ./topiclog.yaml, so that a later `init` finds the same spool. It does so
 * only where it `isUseful` or has been run before: elsewhere the user is more likely in the wrong folder.
 */
export function configOrStarter(options: ConfigOption, isUseful = false): Config {
  const file = chosenFile(options);
  if (file !== undefined) {
    const config = loadConfig(file);
    reportStrandedSpools(config, report);
    return config;
  }
  const starter = parseConfig(starterText(), DEFAULT_FILE);
  if (!isUseful && !existsSync(starter.spool.dir)) {
    throw new UsageError(
      `there is no ${DEFAULT_FILE} here; name a config with -c, or write one with "topiclog init"`,
    );
  }
  report.once(
    'starter',
    `no ${DEFAULT_FILE} here, so using the starter config; "topiclog init" writes it out`,
  );
  return starter;
}

/** For a command whose request tells of a config that does not load, and may work without it. */
export function configIfValid(options: ConfigOption): Config | undefined {
  try {
    return configOrStarter(options);
  } catch {
    return undefined;
  }
}

// What `destination`, the transport, `open` and `send` start from.
import { fileURLToPath } from 'node:url';
import { reportIneffective } from '../../config/ineffective.js';
import { loadConfig } from '../../config/load.js';
import { suggest } from '../../config/problems.js';
import type { Config, ConfigInput } from '../../config/schema.js';
import { reportStrandedSpools } from '../../config/spool-dir.js';
import { keyProblem } from '../../record/key.js';
import type { Reporter } from '../../support/reporter.js';
import { parseDuration } from '../../support/units.js';

export const DEFAULT_DRAIN_MS = 5000;
/** How long past the drain the sinks may take to close. */
export const CLOSE_GRACE_MS = 2000;

export interface AppOptions {
  /** A config file, or an object, which names `spool.dir` unless it only prints. The default is $TOPICLOG_CONFIG, or else `topiclog.yaml`. */
  config?: string | URL | ConfigInput;
  /** With false, this process only stores records, and leaves their delivery to a daemon. */
  deliver?: boolean;
  /** How long the end may wait for sinks, such as `"500ms"`. The default is `"5s"`. */
  drain?: string;
}

export interface LogWriterOptions extends AppOptions {
  /** The first word of the key, for records that have no `system` field. */
  system?: string;
  /** With false, a tick's records are written together: faster, but a kill loses that tick. */
  sync?: boolean;
  /** Syncs each write to disk, so that it survives power loss too. */
  fsync?: boolean;
}

/** Checks the options, of which `own` are the caller's own. Throws `ConfigError` for a bad config. */
export function readAppOptions(
  options: AppOptions,
  own: string[],
  report: Reporter,
): { config: Config; drainMs: number } {
  if (typeof options !== 'object' || options === null)
    throw new TypeError('topiclog: expected options, such as { config: "topiclog.yaml" }');
  const known = ['config', 'drain', 'deliver', ...own];
  for (const [name, value] of Object.entries(options)) {
    if (!known.includes(name))
      throw new TypeError(`topiclog: unknown option "${name}"; ${suggest(name, known)}`);
    if (name === 'config' || name === 'drain' || value === undefined) continue;
    if (name === 'system' && (typeof value !== 'string' || value === '' || keyProblem(value)))
      throw new TypeError('topiclog: the option "system" is a word, such as "shop"');
    if (name !== 'system' && typeof value !== 'boolean')
      throw new TypeError(`topiclog: the option "${name}" is true or false`);
  }
  const { config = process.env.TOPICLOG_CONFIG || 'topiclog.yaml', drain } = options;
  const drainMs = drain === undefined ? DEFAULT_DRAIN_MS : parseDuration(drain);
  if (drainMs === undefined)
    throw new TypeError('topiclog: the option "drain" is a duration with its unit, such as "5s"');
  const loaded = loadConfig(config instanceof URL ? fileURLToPath(config) : config);
  reportStrandedSpools(loaded, report);
  reportIneffective(loaded, report);
  return { config: loaded, drainMs };
}

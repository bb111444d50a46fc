import { loadConfig } from '../../config/load.js';
import type { Config } from '../../config/schema.js';

/** What the file says now, or `config` itself if that is of no use. The owner reports why. */
export function latestConfig(config: Config): Config {
  try {
    const latest = config.file === undefined ? config : loadConfig(config.file);
    return latest.spool.dir === config.spool.dir ? latest : config;
  } catch {
    return config;
  }
}

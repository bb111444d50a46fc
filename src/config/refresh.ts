import { hasChanged } from './file.js';
import type { Config } from './schema.js';

/** `latestConfig`, with the parser loaded only if need be. */
export const refreshed = async (config: Config): Promise<Config> =>
  hasChanged(config) ? (await import('./load.js')).latestConfig(config) : config;

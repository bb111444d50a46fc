import { writesTo } from '../../../sinks/disk/paths.js';
import { outputsOf } from '../../config/endpoints.js';
import type { Config } from '../../config/schema.js';

/** Gives the queues whose sinks write the file at a path, or wrote it before it was rotated. */
export function writersOf(config: Config): (path: string) => string[] {
  const outputs = outputsOf(config).map((output) => ({
    queue: output.id.split('/')[0],
    writes: writesTo(output, config.baseDir),
  }));
  return (path) => outputs.filter(({ writes }) => writes(path)).map(({ queue }) => queue);
}

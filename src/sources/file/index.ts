import type { SourceFactory } from '../source.js';
import { readOnce } from './once.js';
import type { FileSourceOptions } from './options.js';

/** `--once` is spared loading the watcher. */
const startFileSource: SourceFactory<FileSourceOptions> = async (options, context) =>
  context.once ? readOnce(options, context) : (await import('./follow.js')).follow(options, context);

export default startFileSource;

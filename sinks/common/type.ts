// What the rest of topiclog knows about a type of sink without loading its code or its schema.
import type { SinkFactory } from '../../src/sink.js';

/** A message about one of a sink's options. */
export interface Finding {
  option: string;
  message: string | undefined;
}

export interface SinkType<Options> {
  /** Absent for a type whose sinks are consumers, which attach themselves. */
  load?(): Promise<{ default: SinkFactory<Options> }>;
  /** Where it writes, without secrets. By default its file or stream. */
  place?(options: Options): string;
  /** The file that it writes, from its `path` option. It may hold placeholders. */
  file?(options: Options): string;
  /** The process's own output that it writes to. */
  stream?(options: Options): 'stdout' | 'stderr';
  /** The most file descriptors that it holds: its own, and a pool that all sinks of the type share. */
  descriptors(options: Options): { own: number; pooled?: number };
  /** An error that depends on the names of the key's words, which the schema does not know. */
  error?(options: Options, keyWords: readonly string[]): Finding;
  /** What is valid, but will not work on this machine. */
  warning?(options: Options, baseDir: string): Finding | undefined;
}

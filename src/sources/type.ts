// What the rest of topiclog knows about a type of source without loading its code or its schema.
import type { Input } from '../ingest/input.js';
import type { Address } from '../support/address.js';
import type { Reporter } from '../support/reporter.js';
import type { SourceFactory } from './source.js';

/** Cuts a sample into records as the source would cut real input. For `route` and the config's tests. */
export type SampleFramer<Options> = (options: Options, bytes: Buffer, report: Reporter) => Input;

export interface SourceType<Options> {
  load(): Promise<{ default: SourceFactory<Options> }>;
  /** By default a sample is framed as a stream of bytes. */
  loadSampleFramer?(): Promise<{ frameSample: SampleFramer<Options> }>;
  /** Where it reads, without secrets. By default its port. */
  place?(options: Options): string;
  /** The files that it reads. Its records then come with a file name. */
  files?(options: Options): { paths: string[]; exclude: string[]; pathFields?: string[] };
  port?(options: Options): Address & { udp?: boolean };
  readsStdin?: boolean;
}

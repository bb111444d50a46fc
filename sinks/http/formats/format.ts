// What a collector's format gives the HTTP sink: a body for a batch, and its own reading of the answers.
import type { ByteWriter } from '../../../src/json/byte-writer.js';
import type { Batch, Outcome, SinkContext } from '../../../src/sink.js';
import type { Reply } from '../answers.js';
import type { Answer } from '../connection.js';
import type { HttpSinkOptions } from '../options.js';

/** How one request is written and its answer read. */
export interface Codec {
  /** `out` is empty, and this request's own until it is answered. An empty body is not sent. */
  encode(batch: Batch, out: ByteWriter): Buffer;
  /** For a collector whose answer grows with the batch. */
  maxAnswerBytes?(batch: Batch): number;
  /** For answers that are not text. */
  textOf?(answer: Answer): string;
  /** For a collector with a protocol of its own. Undefined leaves the answer to the rules that all formats share. */
  read?(reply: Reply, batch: Batch): Outcome | undefined;
}

/** Makes one request. */
export type Post = (batch: Batch, codec: Codec) => Promise<Outcome>;

export interface Format {
  /** By default `application/json`. */
  contentType?: string;
  /** For a URL that has none. */
  path: string;
  limits: { records: number; bytes: number };
  /** Makes as many requests as it takes to learn which records the collector has. */
  deliver(batch: Batch, post: Post, signal: AbortSignal): Promise<Outcome>;
}

export type FormatFactory = (options: HttpSinkOptions, context: SinkContext) => Format;

/** Just under the 1 MiB that nginx and Fastify take by default. */
export const USUAL_LIMITS: Format['limits'] = { records: 10_000, bytes: 1_000_000 };

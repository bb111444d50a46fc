// Posts each batch as one request. A batch counts as delivered only on the collector's word.
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import { ByteWriter } from '../../src/record/byte-writer.js';
import type { Batch, BatchLimits, Outcome, Sink, SinkContext, SinkFactory } from '../../src/sink.js';
import { describeError, errorCode } from '../../src/support/text.js';
import { connectOptions } from '../../src/support/tls.js';
import { KiB } from '../../src/support/units.js';
import { describeFailure, outcomeOf, Reply } from './answers.js';
import { Connection } from './connection.js';
import { datadog } from './formats/datadog.js';
import { elasticsearch } from './formats/elasticsearch.js';
import type { Codec, Format, FormatFactory } from './formats/format.js';
import { loki } from './formats/loki.js';
import { otlp } from './formats/otlp.js';
import { json, ndjson } from './formats/plain.js';
import { splunk } from './formats/splunk.js';
import type { HttpSinkOptions } from './options.js';
import { resolveTarget, type Target } from './target.js';

const FORMATS: Record<HttpSinkOptions['format'], FormatFactory> = {
  ndjson,
  json,
  loki,
  elasticsearch,
  otlp,
  splunk,
  datadog,
};

const MAX_ANSWER_BYTES = 64 * KiB;
const HANG_UPS_BEFORE_HALVING = 3;
const SMALL_BODY_BYTES = 64 * KiB;

const compress = promisify(gzip);

/** What one request needs to itself while it is under way. */
interface Lane {
  connection: Connection;
  out: ByteWriter;
}

class HttpSink implements Sink {
  readonly limits: BatchLimits;
  readonly #options: HttpSinkOptions;
  readonly #format: Format;
  readonly #target: Target;
  readonly #tls: ConnectionOptions;
  readonly #lanes: Lane[] = [];
  readonly #idle: Lane[] = [];
  #hangUps = 0;

  constructor(options: HttpSinkOptions, context: SinkContext) {
    this.#options = options;
    this.#format = FORMATS[options.format](options, context);
    this.#target = resolveTarget(options, this.#format);
    this.#tls = loadTls(options, context.baseDir);
    this.limits = {
      records: options.batch.records ?? this.#format.limits.records,
      bytes: options.batch.size ?? this.#format.limits.bytes,
      waitMs: options.batch.wait,
      concurrency: options.concurrency,
    };
  }

  deliver(batch: Batch, signal: AbortSignal): Promise<Outcome> {
    return this.#format.deliver(batch, (part, codec) => this.#post(part, codec, signal));
  }

  async #post(batch: Batch, codec: Codec, signal: AbortSignal): Promise<Outcome> {
    const lane = this.#idle.pop() ?? this.#addLane();
    try {
      lane.out.clear();
      const encoded = codec.encode(batch, lane.out);
      if (encoded.length === 0) return { kind: 'delivered' };
      const body = this.#options.gzip
        ? await compress(encoded, { level: constants.Z_BEST_SPEED, chunkSize: 256 * KiB })
        : encoded;
      const request = {
        headers: { ...this.#target.headers, 'idempotency-key': batch.id },
        body,
        timeoutMs: this.#options.timeout,
        maxAnswerBytes: MAX_ANSWER_BYTES + (codec.maxAnswerBytes?.(batch) ?? 0),
      };
      return await lane.connection.post(request, signal).then(
        (answer) => {
          this.#hangUps = 0;
          return outcomeOf(new Reply(answer, this.#target), batch, codec, this.#options.retry);
        },
        (error) => this.#unanswered(error, batch.count > 1 && body.length > SMALL_BODY_BYTES),
      );
    } finally {
      this.#idle.push(lane);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#lanes.map(({ connection }) => connection.close()));
  }

  #addLane(): Lane {
    const lane = { connection: new Connection(this.#target, this.#tls), out: new ByteWriter() };
    this.#lanes.push(lane);
    return lane;
  }

  /** Some servers hang up on a body that is too large, and their 413 is lost with the connection. */
  #unanswered(error: unknown, divisible: boolean): Outcome {
    const hungUp = errorCode(error) === 'EPIPE' || errorCode(error) === 'ECONNRESET';
    this.#hangUps = hungUp ? this.#hangUps + 1 : 0;
    const kind = divisible && this.#hangUps >= HANG_UPS_BEFORE_HALVING ? 'too-large' : 'retry';
    return { kind, reason: describeFailure(error, this.#target) };
  }
}

function loadTls({ tls }: HttpSinkOptions, baseDir: string): ConnectionOptions {
  if (!tls) return {};
  try {
    const settings = connectOptions(tls, baseDir);
    return { ...settings, secureContext: createSecureContext(settings) };
  } catch (error) {
    throw new Error(`cannot use the "tls" files: ${describeError(error)}`);
  }
}

const createHttpSink: SinkFactory<HttpSinkOptions> = (options, context) => new HttpSink(options, context);

export default createHttpSink;

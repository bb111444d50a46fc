// Posts each batch as one request. A batch counts as delivered only on the collector's word.
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import { ByteWriter } from '../../src/json/byte-writer.js';
import type { Batch, Outcome, Sink, SinkContext } from '../../src/sink.js';
import { Deadline } from '../../src/support/deadline.js';
import { describeError } from '../../src/support/text.js';
import { connectOptions } from '../../src/support/tls.js';
import { KiB } from '../../src/support/units.js';
import { describeFailure, outcomeOf, Reply } from './answers.js';
import { Connection, loadTunnelling } from './connection.js';
import { closedByPeer, RequestTimeout } from './failures.js';
import { datadog } from './formats/datadog.js';
import { elasticsearch } from './formats/elasticsearch.js';
import type { Codec, FormatFactory } from './formats/format.js';
import { loki } from './formats/loki.js';
import { otlp } from './formats/otlp.js';
import { json, ndjson } from './formats/plain.js';
import { splunk } from './formats/splunk.js';
import type { HttpSinkOptions } from './options.js';
import { resolveTarget } from './target.js';

const FORMATS = { ndjson, json, loki, elasticsearch, otlp, splunk, datadog };

const MAX_ANSWER_BYTES = 64 * KiB;
/** What a server or gateway answers when a request took too long, or when the server behind it hung up. */
const TIMEOUT_STATUSES = [408, 502, 504, 524];
const HANG_UPS_BEFORE_POSTPONING = 5;
const SMALL_BODY_BYTES = 64 * KiB;

const compress = promisify(gzip);

/** The connection and the body buffer that one request uses while it is under way. */
interface Slot {
  connection: Connection;
  out: ByteWriter;
}

export default async function createHttpSink(options: HttpSinkOptions, context: SinkContext): Promise<Sink> {
  const format = (await loadFormat(options))(options, context);
  const target = resolveTarget(options, format.path, format.contentType);
  const tls = loadTls(options, context.baseDir);
  const tunnelling = await loadTunnelling(target);
  const deadline = new Deadline(options.timeout);
  const slots: Slot[] = [];
  const idle: Slot[] = [];
  /** How often in a row the server has hung up on this batch. */
  let hangUps = { batchId: '', count: 0 };

  async function post(batch: Batch, codec: Codec, signal: AbortSignal): Promise<Outcome> {
    const slot = idle.pop() ?? addSlot();
    try {
      slot.out.clear();
      const encoded = codec.encode(batch, slot.out);
      if (encoded.length === 0) return { kind: 'delivered' };
      const body = options.gzip
        ? await compress(encoded, { level: constants.Z_BEST_SPEED, chunkSize: 256 * KiB })
        : encoded;
      const request = {
        headers: { ...target.headers, 'idempotency-key': batch.id },
        body,
        timeoutMs: batch.count > 1 ? options.timeout : deadline.msFor(body.length),
        maxAnswerBytes: MAX_ANSWER_BYTES + (codec.maxAnswerBytes?.(batch) ?? 0),
      };
      const startedAt = performance.now();
      return await slot.connection.post(request, signal).then(
        (answer) => {
          if (answer.status < 300) deadline.met(body.length, performance.now() - startedAt);
          const reply = new Reply(answer, codec.textOf?.(answer) ?? answer.body.toString(), target);
          const outcome = outcomeOf(reply, batch, codec, options.retry);
          const timedOut = outcome.kind === 'retry' && TIMEOUT_STATUSES.includes(answer.status);
          return timedOut ? { ...outcome, shrink: true } : outcome;
        },
        (error) => unanswered(error, batch, body.length),
      );
    } finally {
      idle.push(slot);
    }
  }

  function addSlot(): Slot {
    const slot = { connection: new Connection(target, tls, tunnelling), out: new ByteWriter() };
    slots.push(slot);
    return slot;
  }

  function unanswered(error: unknown, batch: Batch, bodyBytes: number): Outcome {
    const reason = describeFailure(error, target);
    if (error instanceof RequestTimeout) {
      if (batch.count === 1) deadline.missed(bodyBytes);
    } else if (!closedByPeer(error)) return { kind: 'retry', reason };
    else if (batch.count === 1 && bodyBytes > SMALL_BODY_BYTES) {
      // Some servers hang up in place of a 413. That proves nothing, so the record is kept, but others may pass it.
      const count = hangUps.batchId === batch.id ? hangUps.count + 1 : 1;
      hangUps = { batchId: batch.id, count };
      if (count >= HANG_UPS_BEFORE_POSTPONING) return { kind: 'postponed', reason };
    }
    return { kind: 'retry', reason, shrink: true };
  }

  return {
    softLimits: options.batch.records === undefined && options.batch.size === undefined,
    limits: {
      records: options.batch.records ?? format.limits.records,
      bytes: options.batch.size ?? format.limits.bytes,
      waitMs: options.batch.wait,
      concurrency: options.concurrency,
    },
    deliver: (batch, signal) => format.deliver(batch, (part, codec) => post(part, codec, signal), signal),
    async close(): Promise<void> {
      await Promise.all(slots.map(({ connection }) => connection.close()));
    },
  };
}

async function loadFormat({ format, body }: HttpSinkOptions): Promise<FormatFactory> {
  if (body !== undefined) return (await import('./formats/body.js')).body;
  return format === 'slack' ? (await import('./formats/slack.js')).slack : FORMATS[format];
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

// Archives records in S3, as gzipped NDJSON.
// Invariant: before any object is sent, a synced checkpoint holds its name, its layout and its last record. Until the
// cursor has passed that record, every attempt makes the same objects again, so a repeat only replaces its own copy.
import { hostname } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import type { Batch, Bulk, BulkDelivery, Outcome, Sink, SinkContext } from '../../src/sink.js';
import { describeError } from '../../src/support/text.js';
import { MiB } from '../../src/support/units.js';
import { Bucket, UploadError } from './bucket.js';
import type { S3SinkOptions } from './options.js';
import type { Layout } from './prefixes.js';
import { type Intent, Upload } from './upload.js';

/** In a shared or failover queue an object comes as one batch, in memory. */
const MAX_BATCH_BYTES = 16 * MiB;
/** The errors that another prefix or a smaller size may cure. */
const BLAMES_LAYOUT = ['AccessDenied', 'EntityTooLarge'];

class S3Sink implements Sink {
  readonly limits: Sink['limits'];
  readonly bulk: BulkDelivery;
  readonly #bucket: Bucket;
  readonly #layout: Layout;
  /** As in the checkpoint. */
  #intent: Intent | undefined;
  /** The upload that is not finished, and the bulk or the batch's id that it is for. A retry compresses nothing. */
  #current: { of: Bulk | string; upload: Upload } | undefined;

  constructor(
    options: S3SinkOptions,
    private readonly context: SinkContext,
  ) {
    const { size, every } = options.object;
    this.limits = { waitMs: every, bytes: context.exclusive ? Infinity : Math.min(size, MAX_BATCH_BYTES) };
    this.bulk = { bytes: size, deliver: (bulk, signal) => this.#deliverBulk(bulk, signal) };
    this.#bucket = new Bucket(options, context.baseDir);
    this.#layout = { prefix: options.prefix, keyWords: context.keyWords, hostname: hostname(), size };
    // A sink of another type may have had this name.
    this.#intent = (context.checkpoint as { s3?: Intent } | undefined)?.s3;
  }

  async deliver(batch: Batch, signal: AbortSignal): Promise<Outcome> {
    try {
      const upload = await this.#uploadOf(batch.id, () => Upload.stage([batch], this.#layout, this.context));
      await this.#send(upload, signal, () => {});
      return { kind: 'delivered' };
    } catch (error) {
      // A throw may shrink the batch, whose halves would then be stored beside the whole.
      return { kind: 'retry', reason: describeError(error) };
    }
  }

  async close(): Promise<void> {
    await this.#bucket.disconnect();
    await this.#discard();
  }

  async #deliverBulk(bulk: Bulk, signal: AbortSignal): Promise<void> {
    const earlier = this.#intent && this.#intent.last >= bulk.first ? this.#intent : undefined;
    const upload = await this.#uploadOf(bulk, () =>
      Upload.stage(bulk.read(earlier?.last), this.#layout, this.context, earlier),
    );
    await this.#saveIntent(upload.intent);
    try {
      await this.#send(upload, signal, () => bulk.progressed());
    } catch (error) {
      // A repeat is better than waiting for ever on a layout that the store forbids and the user has given up.
      const isGivenUp =
        error instanceof UploadError &&
        BLAMES_LAYOUT.includes(error.code) &&
        !isDeepStrictEqual(upload.intent.layout, this.#layout);
      if (isGivenUp) await this.#discard();
      // With nothing stored, a corrected config is free to make other objects.
      if (isGivenUp || !upload.mayBeStored) await this.#saveIntent(undefined);
      throw error;
    }
  }

  #saveIntent(intent: Intent | undefined): Promise<void> {
    this.#intent = intent;
    return this.context.saveCheckpoint({ s3: intent });
  }

  async #uploadOf(of: Bulk | string, stage: () => Promise<Upload>): Promise<Upload> {
    if (this.#current?.of !== of) await this.#discard();
    this.#current ??= { of, upload: await stage() };
    return this.#current.upload;
  }

  async #send(upload: Upload, signal: AbortSignal, progressed: () => void): Promise<void> {
    await upload.send(this.#bucket, signal, progressed).catch(async (error) => {
      await this.#bucket.disconnect();
      throw error;
    });
    await this.#discard();
  }

  async #discard(): Promise<void> {
    const upload = this.#current?.upload;
    this.#current = undefined;
    await upload?.close().catch(() => {}); // Nothing in the file is needed any more.
  }
}

export default (options: S3SinkOptions, context: SinkContext): Sink => new S3Sink(options, context);

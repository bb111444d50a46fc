// Stores objects through the AWS SDK, one request for each, and says why one failed.
import { Readable } from 'node:stream';
import type * as Sdk from '@aws-sdk/client-s3';
import { describeError, errorCode } from '../../src/support/text.js';
import { formatDuration } from '../../src/support/units.js';
import type { S3SinkOptions } from './options.js';
import { loadSdk } from './sdk.js';
import type { StagedObject } from './staging.js';

/** What stores other than AWS take when they have no regions. */
const DEFAULT_REGION = 'us-east-1';
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/;

const ADVICE: Record<string, string> = {
  NoSuchBucket: 'create the bucket, or correct its name',
  InvalidAccessKeyId: 'check the access key',
  SignatureDoesNotMatch: 'check the secret key',
  AccessDenied: 'check that the bucket exists, and that the credentials have s3:PutObject there',
  RequestTimeTooSkewed: "set this machine's clock",
  CredentialsProviderError: 'set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give it a profile or a role',
  EntityTooLarge: 'lower object.size',
};

export class UploadError extends Error {
  constructor(
    message: string,
    /** The store's code for the error, or else the SDK's. */
    readonly code: string,
    /** False when it is certain that this request stored nothing. */
    readonly mayBeStored: boolean,
  ) {
    super(message);
  }
}

export class Bucket {
  readonly #sdk: typeof Sdk;
  #client: Promise<Sdk.S3Client> | undefined;

  constructor(
    private readonly options: S3SinkOptions,
    baseDir: string,
  ) {
    this.#sdk = loadSdk(baseDir);
  }

  async put(key: string, object: StagedObject, signal: AbortSignal, progressed: () => void): Promise<void> {
    const { bucket, storageClass } = this.options;
    async function* chunks(): AsyncGenerator<Buffer> {
      for await (const chunk of object.chunks()) {
        yield chunk;
        progressed();
      }
    }
    // The SDK does not listen for a body's errors.
    const request = new AbortController();
    const abort = (): void => request.abort();
    const body = Readable.from(chunks(), { objectMode: false }).on('error', abort);
    const command = new this.#sdk.PutObjectCommand({
      Bucket: bucket,
      Key: key,
      Body: body,
      ContentLength: object.length,
      ContentMD5: object.md5,
      // With a Content-Encoding instead, some clients would unzip a download and keep its name.
      ContentType: 'application/gzip',
      StorageClass: storageClass as Sdk.StorageClass | undefined,
    });
    signal.throwIfAborted();
    signal.addEventListener('abort', abort);
    try {
      this.#client ??= this.#connect();
      await (await this.#client).send(command, { abortSignal: request.signal });
    } catch (error) {
      throw this.#explain(body.errored ?? (error as Error), key);
    } finally {
      signal.removeEventListener('abort', abort);
      body.destroy();
    }
  }

  /** The next request looks for credentials anew. */
  async disconnect(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    (await client?.catch(() => undefined))?.destroy();
  }

  async #connect(): Promise<Sdk.S3Client> {
    const { endpoint, region, profile, timeout, pathStyle = endpoint !== undefined } = this.options;
    const settings = {
      endpoint,
      profile,
      forcePathStyle: pathStyle,
      ignoreCache: true,
      maxAttempts: 1,
      // The SDK's default is a checksum in a trailer, which many stores refuse, or keep as part of the object.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      requestHandler: { connectionTimeout: timeout, socketTimeout: timeout },
      // It would print a warning at each failure.
      logger: { debug() {}, info() {}, warn() {}, error() {} },
    } as const;
    const client = new this.#sdk.S3Client({ ...settings, ...(region && { region }) });
    const found = await client.config.region().catch(() => undefined);
    return found ? client : new this.#sdk.S3Client({ ...settings, region: DEFAULT_REGION });
  }

  #explain(error: Error, key: string): UploadError {
    const { bucket, timeout } = this.options;
    const { $metadata, $response } = error as Partial<Sdk.S3ServiceException>;
    const status = $metadata?.httpStatusCode ?? 0;
    const code = status === 413 ? 'EntityTooLarge' : error.name;
    const region = status === 301 || status === 400 ? $response?.headers['x-amz-bucket-region'] : undefined;
    const advice = ADVICE[code] ?? (region && `the bucket's region is ${region}`);
    let cause = describeError(error).split('\n')[0].replace(/\.$/, '');
    // The SDK's message about an answer that is not S3's says only that it could not be parsed.
    if (status > 0)
      cause =
        error instanceof this.#sdk.S3ServiceException ? `${status} ${code} (${cause})` : `HTTP ${status}`;
    else if (code === 'TimeoutError' && !errorCode(error))
      cause = `timed out after ${formatDuration(timeout)}`;
    const wasNotSent = code === 'CredentialsProviderError' || NEVER_CONNECTED.test(errorCode(error) ?? '');
    const folder = key.slice(0, key.lastIndexOf('/') + 1);
    return new UploadError(
      `cannot store in s3://${bucket}/${folder}: ${cause}${advice ? `; ${advice}` : ''}`,
      code,
      !wasNotSent && !(status >= 300 && status < 500),
    );
  }
}

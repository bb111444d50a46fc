import { Template } from '../../src/record/placeholders.js';
import { MAX_WORD_BYTES, placeholderProblem } from '../common/names.js';
import type { SinkType } from '../common/type.js';
import { CONCURRENCY, MAX_PREFIX_BYTES } from './limits.js';
import type { S3SinkOptions } from './options.js';
import { findSdk, SDK_IS_MISSING } from './sdk.js';

function lengthProblem(prefix: string): string | undefined {
  const longest = Buffer.byteLength(new Template(prefix).fill(() => '-'.repeat(MAX_WORD_BYTES)));
  if (longest <= MAX_PREFIX_BYTES) return undefined;
  return `a prefix is at most ${MAX_PREFIX_BYTES} bytes, with ${MAX_WORD_BYTES} for each placeholder`;
}

export const s3Sink: SinkType<S3SinkOptions> = {
  load: () => import('./index.js'),
  place: ({ bucket, prefix }) => `${bucket}/${prefix}`,
  descriptors: () => ({ own: CONCURRENCY + 2 }),
  error: ({ prefix }, keyWords) => ({
    option: 'prefix',
    message: placeholderProblem('prefix', prefix, keyWords) ?? lengthProblem(prefix),
  }),
  warning: (_, baseDir) => (findSdk(baseDir) ? undefined : { option: 'type', message: SDK_IS_MISSING }),
};

import * as z from 'zod';
import { sinkOptions } from '../../src/delivery/options.js';
import { duration, flag, nonEmptyText, section, size, text } from '../../src/support/schema.js';
import { KiB, MiB } from '../../src/support/units.js';

/** One request stores up to 5 GiB, so no upload needs parts. */
const MAX_OBJECT_BYTES = 4096 * MiB;

/** The SDK would drop a login or a query without a word. */
const isEndpoint = (given: string): boolean => /^https?:\/\/[^@?#]+$/i.test(given) && URL.canParse(given);

/** A prefix is a folder, unless it ends as the start of a name would. */
const asPrefix = (given: string): string => given.replace(/^\/+/, '').replace(/[^/_.=-]$/, '$&/');

export const s3SinkOptions = z.lazy(() =>
  sinkOptions.extend({
    type: z.literal('s3'),
    bucket: nonEmptyText
      .refine(
        (name) => /^([\w.-]*|arn:\S+)$/.test(name),
        'expected the name of a bucket alone, such as my-logs; a folder goes in prefix, and an address in endpoint',
      )
      .describe('The name of a bucket that exists'),
    prefix: text
      .transform(asPrefix)
      .refine(
        (prefix) => !/(^|\/)\.{0,2}\/|\p{Cc}/u.test(prefix),
        'a prefix holds no control characters, and no folder that is empty, "." or ".."',
      )
      .prefault('')
      .describe("The objects' folder; may hold {system}, {level}, {type}, {hostname} and {date}"),
    endpoint: text
      .refine(isEndpoint, 'expected a URL that starts with http:// or https://, with no login or query')
      .optional()
      .describe('The address of a store other than AWS'),
    region: nonEmptyText.optional().describe("The bucket's region; by default the AWS SDK's"),
    pathStyle: flag
      .optional()
      .describe('Puts the bucket in the path, not in the host name; on by default with an endpoint'),
    profile: nonEmptyText.optional().describe("A profile in the AWS SDK's files, for the credentials"),
    storageClass: nonEmptyText.optional().describe('Such as STANDARD_IA'),
    object: section({
      size: size
        .refine((bytes) => bytes >= KiB && bytes <= MAX_OBJECT_BYTES, 'must be from 1KiB to 4GiB')
        .prefault('64MiB')
        .describe('The most in one object, before compression'),
      every: duration.prefault('5m').describe('How long a record waits for its object to fill'),
    }).prefault({}),
    timeout: duration
      .refine((ms) => ms > 0 && ms <= 3_600_000, 'must be above 0, and at most 1h')
      .prefault('30s')
      .describe('How long an upload may stand still'),
  }),
);

export type S3SinkOptions = z.output<typeof s3SinkOptions>;

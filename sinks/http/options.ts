import * as z from 'zod';
import { retryOptions, sinkOptions } from '../../src/delivery/options.js';
import { Template } from '../../src/record/placeholders.js';
import { clientTls } from '../../src/support/net-options.js';
import {
  asNumber,
  asText,
  choice,
  duration,
  flag,
  listOf,
  nonEmptyText,
  section,
  size,
  text,
} from '../../src/support/schema.js';
import { MiB } from '../../src/support/units.js';
import { bodyOption } from './body-option.js';

const MAX_LOKI_LABELS = 12;
/** Room for a headline and a code block. */
const MIN_SLACK_LENGTH = 500;
/** These describe one request's body or connection, so a fixed value would be wrong. */
const MANAGED_HEADERS =
  /^(content-length|content-encoding|transfer-encoding|connection|keep-alive|upgrade|expect|idempotency-key)$/i;

// No message here repeats a URL or a header's value, since either may be a secret.
const url = text.refine((given) => /^https?:\/\//i.test(given.trim()) && URL.canParse(given), {
  error:
    'expected a URL that starts with http:// or https://, with any "/", "?" or "#" in a password percent-encoded',
});

const scalar = asText(z.union([z.string(), z.number(), z.boolean()], 'expected text')).transform(String);

const headers = z.lazy(() =>
  z
    .record(
      z.string(),
      scalar.transform((value) => value.trim()),
    )
    .superRefine((given, context) => {
      const seen = new Set<string>();
      for (const [name, value] of Object.entries(given)) {
        const refuse = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
        if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name))
          refuse("a header's name holds no spaces, colons or brackets");
        else if (MANAGED_HEADERS.test(name)) refuse('the sink sets this header itself');
        else if (seen.has(name.toLowerCase())) refuse('this header is given twice');
        else if (/[^\t -~]/.test(value)) refuse("a header's value is one line of ASCII text");
        seen.add(name.toLowerCase());
      }
    }),
);

const FAILURE_STATUS = 'expected an HTTP status from 300 to 599';
const statuses = listOf(
  asNumber(z.int(FAILURE_STATUS).min(300, FAILURE_STATUS).max(599, FAILURE_STATUS)),
).prefault([]);

const positive = (unit: typeof size): typeof size => unit.refine((value) => value > 0, 'must be above zero');

const eachOption = z.lazy(() =>
  sinkOptions.extend({
    type: z.literal('http'),
    url: url.describe("Where to post. With no path, the format's usual one is used"),
    format: choice(['ndjson', 'json', 'loki', 'elasticsearch', 'otlp', 'splunk', 'datadog', 'slack'])
      .prefault('ndjson')
      .describe('The body, and how answers are read'),
    body: bodyOption
      .optional()
      .describe("A webhook's JSON, with placeholders; each record makes one request"),
    maxLength: asNumber(z.int().min(1).max(1_000_000))
      .optional()
      .describe('The most characters in a Slack message, or in a string of body that has placeholders'),
    allowMentions: flag
      .prefault(false)
      .describe("Leaves a record's text unchanged in body, mentions included"),
    encoding: choice(['json', 'protobuf'])
      .prefault('json')
      .describe('Of the otlp format; some stores take only protobuf'),
    headers: headers.prefault({}).describe('Sent with every request'),
    gzip: flag.prefault(false).describe('Compresses each body'),
    batch: section({
      records: asNumber(z.int().min(1)).optional().describe('The most records in a request'),
      size: positive(size)
        .refine((bytes) => bytes <= 256 * MiB, 'must be at most 256MiB')
        .optional()
        .describe('The most bytes of records in a request'),
      wait: duration.prefault('100ms').describe('How long a batch that is not full waits for more'),
    })
      .prefault({})
      .describe('Limits on one request; each format has its own defaults'),
    concurrency: asNumber(z.int().min(1).max(64))
      .prefault(1)
      .describe('Requests under way at once; only 1 keeps order'),
    timeout: positive(duration).prefault('30s').describe('The deadline for a whole request and its answer'),
    tls: clientTls.optional().describe('A private authority or a client certificate, for an https URL'),
    retry: section({
      ...retryOptions.shape,
      on: statuses.describe('Statuses to retry, whatever they usually mean'),
      reject: statuses.describe('Statuses that make dead letters of the whole batch'),
    }).prefault({}),
    labels: z
      .record(z.string().min(1), scalar)
      .prefault({})
      .describe("Loki's labels, OTLP's resource attributes, Splunk's indexed fields or Datadog's tags"),
    index: nonEmptyText.optional().describe('The Elasticsearch index or data stream, or the Splunk index'),
    maxValues: asNumber(z.int().min(1).max(10_000))
      .optional()
      .describe('How many values each placeholder in labels or index may have in use; the rest are _other'),
  }),
);

type Clash = [path: string[], message: string];

function* webhookClashesIn(options: HttpSinkOptions): Generator<Clash> {
  const { format, body, batch, maxLength } = options;
  if (body === undefined) {
    if (options.allowMentions) yield [['allowMentions'], 'is only for a sink with "body"'];
    if (maxLength && format !== 'slack') yield [['maxLength'], 'is only for "body" and the format slack'];
  } else if (format !== 'ndjson' && format !== 'json') {
    yield [['body'], `the format ${format} writes its own body; remove "format" or "body"`];
  } else if ((batch.records ?? 1) > 1)
    yield [['batch', 'records'], 'with "body", a request holds one record'];
  if (format !== 'slack') return;
  if (options.concurrency > 1) yield [['concurrency'], 'Slack takes one message a second; remove this'];
  if (maxLength && maxLength < MIN_SLACK_LENGTH)
    yield [['maxLength'], `is too small for a Slack message; make it at least ${MIN_SLACK_LENGTH}`];
}

/** The options that clash with another, or with the format. */
function* clashesIn(options: HttpSinkOptions): Generator<Clash> {
  yield* webhookClashesIn(options);
  const { url, format, tls, retry, batch, index } = options;
  const labels = Object.keys(options.labels);
  if (tls && /^\s*http:/i.test(url)) yield [['tls'], 'has no effect; start the URL with https://'];
  const inBoth = retry.reject.find((status) => retry.on.includes(status));
  if (inBoth) yield [['retry', 'reject'], `${inBoth} is also in retry.on; keep it in one list`];
  if (labels.length > 0 && ['ndjson', 'json', 'elasticsearch', 'slack'].includes(format)) {
    yield [['labels'], `${format} has no labels; use addFields on the source`];
  }
  if (index !== undefined && format !== 'elasticsearch' && format !== 'splunk') {
    yield [['index'], 'is only for the formats elasticsearch and splunk'];
  }
  if (options.encoding === 'protobuf' && format !== 'otlp')
    yield [['encoding'], 'protobuf is only for the format otlp'];
  const example = new Template(index ?? '').fill(() => '0');
  if (format === 'elasticsearch' && /^[_+-]|[\p{Lu}\s\\/*?"<>|,#:{}]/u.test(example)) {
    yield [
      ['index'],
      'is no index name; use lower case, digits, ".", "-", "_" and placeholders such as {date}',
    ];
  }
  if (format === 'splunk' && /[{}]/.test(example)) {
    yield [['index'], 'has braces that are no placeholder such as {system}'];
  }
  if (format === 'datadog' && (batch.records ?? 0) > 1000) {
    yield [['batch', 'records'], 'Datadog takes at most 1,000 records in a request'];
  }
  if (format !== 'loki') return;
  if (labels.length > MAX_LOKI_LABELS) {
    yield [['labels'], `Loki takes 15 labels and the key needs three; keep at most ${MAX_LOKI_LABELS}`];
  }
  for (const name of labels.filter((each) => !/^(?!__)[a-z_]\w*$/i.test(each))) {
    yield [['labels', name], 'is no Loki label; use letters, digits and "_", and start with a letter'];
  }
}

export const httpSinkOptions = z.lazy(() =>
  eachOption.unwrap().superRefine((options, context) => {
    for (const [path, message] of clashesIn(options)) context.addIssue({ code: 'custom', path, message });
  }),
);

export type HttpSinkOptions = z.output<typeof eachOption>;

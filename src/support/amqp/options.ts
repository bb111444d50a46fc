// The options that the AMQP sink and source share.
import * as z from 'zod';
import { clientTls } from '../net-options.js';
import { asText, duration, text } from '../schema.js';

/** A name or a binding: the protocol gives each one length byte. */
export const shortString = z
  .string()
  .refine((name) => Buffer.byteLength(name) <= 255, 'AMQP allows at most 255 bytes here');

/** No message repeats the URL: a malformed one cannot be masked reliably. */
function urlProblem(given: string): string | undefined {
  if (!/^amqps?:\/\//i.test(given)) return 'a broker URL starts with amqp:// or amqps://';
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url?.hostname || url.hash || `${url.pathname}${url.search}`.includes('@')) {
    return 'the URL has no clear host; write / ? # @ in a password as %2F %3F %23 %40';
  }
  return undefined;
}

/** Commas let one environment variable hold the whole list. */
const splitUrls = (urls: string | string[]): string[] =>
  [urls].flat().flatMap((each) => each.trim().split(/\s*,\s*(?=amqps?:\/\/)/i));

export const brokerOptions = z.lazy(() =>
  z.strictObject({
    url: asText(
      z
        .union([z.string(), z.array(text).min(1)], 'expected a URL, or a list of them')
        .transform((value, context) => {
          const urls = splitUrls(value);
          for (const problem of new Set(urls.map(urlProblem))) if (problem) context.addIssue(problem);
          return urls;
        }),
    ).describe("The broker's amqp:// or amqps:// URL, or a list of them to try in turn"),
    exchange: asText(shortString.min(1)).prefault('logs').describe('The durable topic exchange'),
    tls: clientTls.optional(),
    timeout: duration
      .refine((ms) => ms > 0, 'the timeout must be above 0')
      .prefault('30s')
      .describe('How long the broker may take to answer'),
  }),
);

export type BrokerOptions = z.output<typeof brokerOptions>;

/** Catches `tls` beside a URL that would silently not use it. */
export function checkTls({ url, tls }: BrokerOptions, context: z.RefinementCtx): void {
  if (tls && url.some((each) => /^amqp:/i.test(each))) {
    context.addIssue({ code: 'custom', path: ['tls'], message: '"tls" needs amqps:// in each URL' });
  }
}

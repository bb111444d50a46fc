import * as z from 'zod';
import { isLoopback } from '../../support/address.js';
import { asText, listOf } from '../../support/schema.js';
import { listenerOptions } from '../listener/options.js';
import { heldSize } from '../options.js';

/** A browser's Origin header has no path, and leaves out a default port. */
const origin = z.lazy(() =>
  z
    .url({ protocol: /^https?$/, error: 'expected an origin, such as https://app.example.com' })
    .transform((url) => new URL(url).origin),
);

export const httpSourceOptions = z.lazy(() =>
  listenerOptions
    .unwrap()
    .extend({
      type: z.literal('http'),
      token: asText(z.string().trim().min(1))
        .optional()
        .describe('What senders must show, as a Bearer token or a Basic password'),
      origins: listOf(origin).prefault([]).describe('The web pages that may post from a browser'),
      maxBody: heldSize.prefault('64MiB').describe('A request that is larger, once unpacked, is refused'),
    })
    .refine(({ listen, token }) => token !== undefined || isLoopback(listen.host), {
      path: ['listen'],
      error: 'other machines can reach this address, so the source needs a "token"',
    }),
);

export type HttpSourceOptions = z.output<typeof httpSourceOptions>;

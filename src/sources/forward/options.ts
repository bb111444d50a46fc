import * as z from 'zod';
import { fieldFormatOption } from '../../ingest/decode/options.js';
import { isLoopback } from '../../support/address.js';
import { asText, flag } from '../../support/schema.js';
import { listenerOptions } from '../listener/options.js';
import { heldSize } from '../options.js';

export const forwardSourceOptions = z.lazy(() =>
  listenerOptions
    .unwrap()
    .extend({
      type: z.literal('forward'),
      token: asText(z.string().trim().min(1)).optional().describe('The shared key that senders must know'),
      anonymous: flag.prefault(false).describe('Lets other machines send with no token, as Docker must'),
      format: fieldFormatOption.prefault('auto').describe("How an event's log field is read"),
      maxBody: heldSize.prefault('64MiB').describe('A message that is larger, once unpacked, is refused'),
    })
    .refine(({ listen, token, anonymous, tls }) => token || anonymous || tls?.ca || isLoopback(listen.host), {
      path: ['listen'],
      error: 'other machines can reach this address, so the source needs a "token", or "anonymous: true"',
    })
    .refine(({ multiline }) => !multiline, {
      path: ['multiline'],
      error: 'each event is one record; join lines at the sender',
    })
    .refine(({ encoding }) => encoding === 'utf-8', {
      path: ['encoding'],
      error: "the protocol's text is UTF-8",
    }),
);

export type ForwardSourceOptions = z.output<typeof forwardSourceOptions>;

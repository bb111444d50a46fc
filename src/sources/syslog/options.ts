import * as z from 'zod';
import { fieldFormatOption } from '../../ingest/decode/options.js';
import { choice } from '../../support/schema.js';
import { listenerOptions } from '../listener/options.js';

export const syslogSourceOptions = z.lazy(() =>
  listenerOptions
    .unwrap()
    .extend({
      type: z.literal('syslog'),
      protocol: choice(['tcp', 'udp']).prefault('tcp').describe('To take both, make two sources'),
      format: fieldFormatOption.prefault('auto').describe("How a message's text is read"),
    })
    .refine(({ protocol, tls }) => protocol === 'tcp' || !tls, {
      path: ['tls'],
      error: 'TLS needs "protocol: tcp"',
    })
    .refine(({ multiline }) => !multiline, {
      path: ['multiline'],
      error: 'each syslog message is one record; join lines at the sender',
    })
    .refine(({ encoding }) => !encoding.startsWith('utf-16'), {
      path: ['encoding'],
      error: 'syslog is never UTF-16',
    }),
);

export type SyslogSourceOptions = z.output<typeof syslogSourceOptions>;

import * as z from 'zod';
import { listenerOptions } from '../listener/options.js';

export const tcpSourceOptions = z.lazy(() =>
  listenerOptions.unwrap().extend({
    type: z.literal('tcp'),
  }),
);

export type TcpSourceOptions = z.output<typeof tcpSourceOptions>;

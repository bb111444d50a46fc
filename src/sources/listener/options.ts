import * as z from 'zod';
import { listen, serverTls } from '../../support/net-options.js';
import { asNumber } from '../../support/schema.js';
import { sourceOptions } from '../options.js';

/** What every source that listens takes. */
export const listenerOptions = z.lazy(() =>
  sourceOptions.unwrap().extend({
    listen,
    tls: serverTls.optional().describe('Serves TLS with this certificate'),
    maxConnections: asNumber(z.int().min(1))
      .optional()
      .describe(
        'Past this many connections, the one that has been quiet longest is closed. By default 4096, as far as the memory budget allows',
      ),
  }),
);

export type ListenerOptions = Pick<z.output<typeof listenerOptions>, 'listen' | 'tls' | 'maxConnections'>;

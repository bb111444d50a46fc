import * as z from 'zod';
import { sinkOptions } from '../../src/delivery/options.js';

export const consumerSinkOptions = z.lazy(() => sinkOptions.extend({ type: z.literal('consumer') }));

export type ConsumerSinkOptions = z.output<typeof consumerSinkOptions>;

// What the AMQP sink and source share that needs neither amqplib nor the schemas.
import { MiB } from '../units.js';
import type { BrokerOptions } from './options.js';

/**
 * A pack is records of one key as gzipped NDJSON. It has the standard content properties, so that any AMQP
 * client can read or write one.
 */
export const PACKED = { contentType: 'application/x-ndjson', contentEncoding: 'gzip' } as const;

/** The most that a sink puts in a pack, unless one record is larger. A source unpacks at least this much. */
export const MAX_PACK_BYTES = 64 * MiB;

/** The rest of a URL may hold a password. */
export const brokerPlace = ({ url, exchange }: BrokerOptions): string =>
  `${url.map((each) => new URL(each).host).join(',')}, exchange ${exchange}`;

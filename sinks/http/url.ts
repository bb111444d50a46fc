// The parts of a collector's or a proxy's URL, as sockets and headers want them.
import { unescape as percentDecode } from 'node:querystring';
import type { Address } from '../../src/support/address.js';

export const endpointOf = ({ hostname, port, protocol }: URL): Address => ({
  host: hostname.replace(/^\[|\]$/g, ''),
  port: Number(port || (protocol === 'https:' ? 443 : 80)),
});

export function basicAuthOf({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}`;
}

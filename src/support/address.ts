import * as z from 'zod';
import { asText } from './schema.js';

export interface Address {
  host: string;
  port: number;
}

const EXPECTED = 'a port, or host:port';

/** The `listen` option. A port alone means loopback. */
export const listen: z.ZodType<Address, string | number> = asText(
  z.union([z.string(), z.number()], `expected ${EXPECTED}`).transform((value, context) => {
    const [, inBrackets, plain, port] =
      /^(?:(?:\[([\da-f:.]+)\]|([\w.-]+)):)?(\d{1,5})$/i.exec(String(value)) ?? [];
    if (port === undefined || Number(port) > 65_535) {
      context.addIssue(`${JSON.stringify(value)} is not ${EXPECTED}, such as 8080 or "0.0.0.0:8080"`);
    }
    return { host: inBrackets ?? plain ?? '127.0.0.1', port: Number(port) };
  }),
).describe('A port on loopback, or host:port');

export const isLoopback = (host: string): boolean => /^(localhost|::1|127(\.\d{1,3}){3})$/i.test(host);

export const formatAddress = ({ host, port }: Address): string =>
  `${host.includes(':') ? `[${host}]` : host}:${port}`;

// The options that listeners and clients share: an address, and TLS.
import * as z from 'zod';
import type { Address } from './address.js';
import { asText, filePath, flag, section, text } from './schema.js';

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

const pem = (what: string): typeof filePath => filePath.describe(`A PEM file with ${what}`);

export const clientTls = z.lazy(() =>
  section({
    ca: pem('the authorities to trust, in place of the usual ones').optional(),
    cert: pem('our client certificate').optional(),
    key: pem("the client certificate's private key").optional(),
    passphrase: text.optional().describe("The private key's passphrase"),
    servername: text.optional().describe("The name to expect in the server's certificate"),
    verify: flag.prefault(true).describe("false accepts any server's certificate"),
  }).refine((tls) => !tls.cert === !tls.key, '"cert" and "key" go together'),
);

export const serverTls = section({
  cert: pem("the listener's certificate chain"),
  key: pem("the certificate's private key"),
  passphrase: text.optional().describe("The private key's passphrase"),
  ca: pem('the authorities that sign client certificates; with it, clients must show one').optional(),
});

export type ClientTls = z.output<typeof clientTls>;
export type ServerTls = z.output<typeof serverTls>;

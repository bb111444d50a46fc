import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type * as z from 'zod';
import { filePath, flag, section, text } from './schema.js';

const pem = (what: string): typeof filePath => filePath.describe(`A PEM file with ${what}`);

export const clientTls = section({
  ca: pem('the authorities to trust, in place of the usual ones').optional(),
  cert: pem('our client certificate').optional(),
  key: pem("the client certificate's private key").optional(),
  passphrase: text.optional().describe("The private key's passphrase"),
  servername: text.optional().describe("The name to expect in the server's certificate"),
  verify: flag.prefault(true).describe("false accepts any server's certificate"),
}).refine((tls) => !tls.cert === !tls.key, '"cert" and "key" go together');

export const serverTls = section({
  cert: pem("the listener's certificate chain"),
  key: pem("the certificate's private key"),
  passphrase: text.optional().describe("The private key's passphrase"),
  ca: pem('the authorities that sign client certificates; with it, clients must show one').optional(),
});

type ClientTls = z.output<typeof clientTls>;
export type ServerTls = z.output<typeof serverTls>;

interface Credentials {
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
  passphrase?: string;
  rejectUnauthorized: boolean;
}

function readCredentials(
  tls: ClientTls | ServerTls,
  baseDir: string,
  rejectUnauthorized: boolean,
): Credentials {
  const [ca, cert, key] = [tls.ca, tls.cert, tls.key].map((path) =>
    path === undefined ? undefined : readFileSync(resolve(baseDir, path)),
  );
  return { ca, cert, key, passphrase: tls.passphrase, rejectUnauthorized };
}

/** Options for `tls.connect`. */
export function connectOptions(tls: ClientTls, baseDir: string): Credentials & { servername?: string } {
  return {
    ...readCredentials(tls, baseDir, tls.verify),
    ...(tls.servername && { servername: tls.servername }),
  };
}

/** Options for `tls.createServer`. */
export function listenOptions(tls: ServerTls, baseDir: string): Credentials & { requestCert: boolean } {
  return { ...readCredentials(tls, baseDir, true), requestCert: tls.ca !== undefined };
}

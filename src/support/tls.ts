import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ClientTls, ServerTls } from './net-options.js';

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

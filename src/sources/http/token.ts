import type { IncomingMessage } from 'node:http';
import { isSecret } from '../../support/secret.js';
import { Refusal } from './refusal.js';

export function checkToken({ headers }: IncomingMessage, token: string): void {
  const [, scheme = '', credentials = ''] = /^(bearer|basic) +(.*)/i.exec(headers.authorization ?? '') ?? [];
  const shown = /basic/i.test(scheme)
    ? Buffer.from(credentials, 'base64')
        .toString()
        .replace(/^[^:]*:/, '')
    : credentials;
  if (isSecret(shown, token)) return;
  const problem = scheme ? 'the token is wrong' : 'send the token as "Authorization: Bearer <token>"';
  throw new Refusal(401, problem, { 'www-authenticate': 'Bearer' });
}

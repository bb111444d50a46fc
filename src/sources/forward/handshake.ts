// The forward protocol's handshake, in which each side shows that it knows the shared key without sending it.
import { createHash, randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { isSecret } from '../../support/secret.js';
import { pack } from './msgpack.js';

export class Handshake {
  /** As text, since some senders make a string of it. */
  readonly #nonce = randomBytes(8).toString('hex');

  constructor(private readonly token: string) {}

  get helo(): Buffer {
    return pack(['HELO', { nonce: this.#nonce, auth: '', keepalive: true }]);
  }

  /** Takes the fields of a PING after its name. */
  answer([sender, salt, digest]: Buffer[]): { pong: Buffer; isRight: boolean } {
    const digestFor = (host: Buffer | string): string =>
      createHash('sha512').update(salt).update(host).update(this.#nonce).update(this.token).digest('hex');
    const isRight = digest !== undefined && isSecret(String(digest), digestFor(sender));
    // Were both names the same, our digest would be the sender's own.
    const name = `topiclog@${hostname()}`;
    const pong = isRight ? [true, '', name, digestFor(name)] : [false, 'shared_key mismatch', '', ''];
    return { pong: pack(['PONG', ...pong]), isRight };
  }
}

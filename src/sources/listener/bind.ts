import { type EventEmitter, once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type Address, formatAddress } from '../../support/address.js';
import { describeError, errorCode } from '../../support/text.js';
import type { SourceContext } from '../source.js';

const CAUSES: Record<string, string> = {
  EADDRINUSE: 'the port is taken; stop the program that has it, or change "listen"',
  EACCES: 'permission denied; a port below 1024 needs root or CAP_NET_BIND_SERVICE',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'no such host is known',
};

/** Waits for a server or UDP socket that was told to listen, and says where it does, or throws why not. */
export async function bound(
  server: EventEmitter & { address(): unknown },
  scheme: string,
  address: Address,
  { name, report, health }: SourceContext,
): Promise<void> {
  try {
    await once(server, 'listening');
  } catch (error) {
    const cause = CAUSES[errorCode(error) ?? ''] ?? describeError(error);
    throw new Error(`cannot listen on ${formatAddress(address)}: ${cause}`);
  }
  // A listener has recovered when it next takes a connection or a datagram.
  const success = scheme === 'udp' ? 'message' : 'connection';
  const recover = (): void => health.recovered();
  server.on('error', (error) => {
    report.sparingly(`${name} error`, `source ${name}: ${describeError(error)}`);
    health.failed(describeError(error));
    server.off(success, recover).once(success, recover);
  });
  const { port } = server.address() as AddressInfo;
  report.say(`source ${name} listens on ${scheme}://${formatAddress({ host: address.host, port })}`);
}

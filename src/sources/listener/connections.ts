// A server's open connections, kept within its own limit and the process's budgets. Idle ones give way to new ones.
import type { Server, Socket } from 'node:net';
import { formatAddress } from '../../support/address.js';
import type { Reporter } from '../../support/reporter.js';
import { formatCount } from '../../support/units.js';
import type { DescriptorBudget, DescriptorHolder } from '../budgets/descriptors.js';

const SWEEP_MS = 1000;
const KEEP_ALIVE_PROBE_MS = 60_000;
/** After this long without a first byte, a connection is less likely to be a sender than a new one is. */
const FIRST_BYTE_MS = 100;

export const peerOf = (socket: Socket): string =>
  socket.remoteAddress
    ? formatAddress({ host: socket.remoteAddress, port: socket.remotePort ?? 0 })
    : 'a client';

/** The same for a TLS socket and the TCP socket under it. */
const idOf = (socket: Socket): string => `${peerOf(socket)} ${socket.localAddress}`;

export interface ConnectionRules {
  /** Starts each message, such as "source web". */
  subject: string;
  report: Reporter;
  max: number;
  descriptors: DescriptorBudget;
  /** Where connections count for the memory that they take, and how many units each needs. */
  memory?: { budget: DescriptorBudget; units: number };
  /**
   * For protocols without answers. After an ordinary close the sender's next write would succeed and be lost;
   * after a reset it fails, and the sender knows.
   */
  resets?: boolean;
}

interface Connection {
  socket: Socket;
  openedAt: number;
  bytesRead: number;
  /** It sent nothing between the last two sweeps. */
  quiet: boolean;
  isWaiting?: () => boolean;
}

export class Connections implements DescriptorHolder {
  readonly #rules: ConnectionRules;
  /** The one that has been quiet longest comes first. */
  readonly #open = new Map<string, Connection>();
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();
  readonly #counts = { idle: 0, refused: 0 };

  constructor(server: Server, rules: ConnectionRules) {
    this.#rules = rules;
    server.on('connection', (socket) => this.#admit(socket));
  }

  /** A connection is not idle while `isWaiting` says that it waits for us. */
  watch(socket: Socket, isWaiting: () => boolean): void {
    const connection = this.#open.get(idOf(socket));
    if (connection) connection.isWaiting = isWaiting;
  }

  /** Closes a connection whose sender may still be there. */
  end(socket: Socket): void {
    const connection = this.#open.get(idOf(socket));
    if (connection) this.#hangUp(connection.socket);
    socket.destroy();
  }

  closeIdle(): boolean {
    return this.#closeIdle('the inputs are short of descriptors or memory');
  }

  close(): void {
    clearInterval(this.#sweeper);
    for (const [id, { socket }] of this.#open) {
      this.#forget(id, socket);
      socket.destroy();
    }
  }

  #admit(socket: Socket): void {
    const id = idOf(socket);
    // A peer that has reset its connection can use the port again before we have read of that.
    const key = this.#open.has(id) ? `${id} ${performance.now()}` : id;
    const obstacle = this.#acquire();
    if (obstacle) {
      this.#drop(socket, 'refused', obstacle);
      return;
    }
    this.#open.set(key, { socket, openedAt: performance.now(), bytesRead: 0, quiet: false });
    socket.setKeepAlive(true, KEEP_ALIVE_PROBE_MS).on('close', () => this.#forget(key, socket));
  }

  /** Gives the reason if there is no room for one more connection. */
  #acquire(): string | undefined {
    const { max, descriptors, memory } = this.#rules;
    const atMax = `it is at its limit of ${formatCount(max, 'connection')}`;
    if (this.#open.size >= max && !this.#closeIdle(atMax)) return atMax;
    if (!descriptors.tryAcquire(this))
      return 'the inputs have all the descriptors they may; raise "ulimit -n"';
    if (!memory || memory.budget.tryAcquire(this, memory.units)) return undefined;
    descriptors.release(this);
    return 'connections have all the memory they may; set "maxConnections" to allow more';
  }

  #forget(id: string, socket: Socket): void {
    if (this.#open.get(id)?.socket !== socket) return;
    const { descriptors, memory } = this.#rules;
    this.#open.delete(id);
    descriptors.release(this);
    memory?.budget.release(this, memory.units);
  }

  #sweep(): void {
    for (const [id, connection] of [...this.#open]) {
      const { bytesRead } = connection.socket;
      connection.quiet = connection.bytesRead === bytesRead && !connection.isWaiting?.();
      if (connection.quiet) continue;
      connection.bytesRead = bytesRead;
      this.#open.delete(id);
      this.#open.set(id, connection);
    }
  }

  #closeIdle(reason: string): boolean {
    const now = performance.now();
    for (const [id, { socket, openedAt, bytesRead, quiet, isWaiting }] of this.#open) {
      const isSilent = bytesRead === 0 ? now - openedAt > FIRST_BYTE_MS : quiet;
      if (!isSilent || socket.bytesRead !== bytesRead || isWaiting?.()) continue;
      this.#forget(id, socket);
      this.#drop(socket, 'idle', reason);
      return true;
    }
    return false;
  }

  #drop(socket: Socket, kind: 'idle' | 'refused', reason: string): void {
    const { subject, report } = this.#rules;
    const what = kind === 'idle' ? 'closed the idle connection of' : 'refused';
    const soFar = formatCount(++this.#counts[kind], 'connection');
    report.sparingly(
      `${subject} ${kind}`,
      `${subject}: ${what} ${peerOf(socket)}: ${reason} (${soFar} so far)`,
    );
    this.#hangUp(socket);
  }

  #hangUp(tcp: Socket): void {
    if (this.#rules.resets && !tcp.destroyed && !tcp.writableEnded) tcp.resetAndDestroy();
    else tcp.destroy();
  }
}

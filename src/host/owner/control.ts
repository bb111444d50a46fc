// The private socket through which other processes reach the spool's owner.
// A client sends one line, a `Request`, and gets lines back: any number of {item}, then {done} or {error}.
// For each chunk that it reads, it sends a line with the chunk's length in bytes.
// A request that opens a `Conversation` has its own lines in both directions after the first.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmod, mkdtemp, rename, rm, symlink } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RequestError } from '../../pipeline/backlogs.js';
import { inodeAt } from '../../spool/folder.js';
import { describeError, ignoring } from '../../support/text.js';
import { KiB } from '../../support/units.js';
import { Notifier } from '../../support/wait.js';
import { lineSplitter } from './lines.js';

export const SOCKET = 'control.sock';
/** A server removes the name that it listened on when it closes, and by then SOCKET may be another owner's. */
const NEW_SOCKET = 'control.new';
/** Systems cut a socket's path at about this length. */
const MAX_SOCKET_PATH = 100;
/**
 * No more is sent ahead of the client than the system's buffer takes. A write that had to wait for a stopped
 * client would keep the owner's process alive.
 */
const WINDOW_BYTES = process.platform === 'linux' ? 64 * KiB : 8 * KiB;

/** Hears what a client sends after its request. */
export interface Conversation {
  /** A throw ends the connection. */
  onLine(line: string): void;
  onClose(): void;
}

export interface Handlers {
  /** `signal` aborts when the client has left. */
  answer(request: Request, signal: AbortSignal): AsyncIterable<unknown>;
  /** Undefined for a request that is to be answered. */
  converse(request: Request, socket: Socket): Conversation | undefined;
}

export interface Request {
  name: string;
  args: unknown[];
  /** Whether the client tells what it has read. An app may run an earlier topiclog, which does not. */
  acknowledges?: boolean;
}

export type Reply = { item: unknown } | { done: true } | { error: string; request: boolean };

export async function withSocketPath<T>(
  dir: string,
  name: string,
  use: (path: string) => Promise<T>,
): Promise<T> {
  if (process.platform === 'win32')
    return use(`\\\\.\\pipe\\topiclog-${createHash('sha256').update(dir).digest('hex')}`);
  if (Buffer.byteLength(join(dir, name)) <= MAX_SOCKET_PATH) return use(join(dir, name));
  const shortcut = await mkdtemp(join(tmpdir(), 'topiclog-'));
  try {
    await symlink(dir, join(shortcut, 'spool'));
    return await use(join(shortcut, 'spool', name));
  } finally {
    await rm(shortcut, { recursive: true });
  }
}

/** The caller holds the spool's lock, so a socket that is there already is a dead owner's. It keeps no process alive. */
export async function serveControl(dir: string, handlers: Handlers): Promise<{ close(): Promise<void> }> {
  const clients = new Set<Socket>();
  const server = createServer((socket) => {
    clients.add(socket.unref());
    socket.on('close', () => clients.delete(socket)).on('error', () => {});
    serveClient(socket, handlers);
  }).unref();
  const [draft, path] = [NEW_SOCKET, SOCKET].map((name) => join(dir, name));
  await rm(draft, { force: true });
  // Without `exclusive`, a cluster's primary would hold the socket for its worker, and unlink it under a later owner.
  await withSocketPath(dir, NEW_SOCKET, (path) =>
    once(server.listen({ path, exclusive: true }), 'listening'),
  );
  // A pipe on Windows is no file.
  await chmod(draft, 0o600)
    .then(() => rename(draft, path))
    .catch(ignoring('ENOENT'));
  const inode = inodeAt(path);
  return {
    async close() {
      if (inodeAt(path) === inode) await rm(path, { force: true });
      server.close();
      for (const socket of clients) socket.destroy();
    },
  };
}

const failure = (error: unknown): Reply => ({
  error: describeError(error),
  request: error instanceof RequestError,
});

function serveClient(socket: Socket, handlers: Handlers): void {
  const split = lineSplitter();
  let conversation: Conversation | undefined;
  const hear = (chunk: Buffer): void => {
    try {
      for (const line of split(chunk)) {
        if (conversation) conversation.onLine(line);
        else {
          const request: Request = JSON.parse(line);
          conversation = handlers.converse(request, socket) ?? sendAnswers(request, socket, handlers);
        }
      }
    } catch (error) {
      socket.off('data', hear).write(`${JSON.stringify(failure(error))}\n`);
      socket.destroySoon();
    }
  };
  socket.on('data', hear).once('close', () => conversation?.onClose());
}

function sendAnswers(request: Request, socket: Socket, handlers: Handlers): Conversation {
  const left = new AbortController();
  const moved = new Notifier();
  let unread = 0;

  async function send(reply: Reply): Promise<void> {
    const bytes = Buffer.from(`${JSON.stringify(reply)}\n`);
    for (let at = 0; at < bytes.length && !left.signal.aborted; at += WINDOW_BYTES) {
      const part = bytes.subarray(at, at + WINDOW_BYTES);
      if (request.acknowledges) unread += part.length;
      await new Promise((sent) => socket.write(part, sent));
      await moved.until(() => unread <= 0 || left.signal.aborted);
    }
  }

  async function answer(): Promise<void> {
    try {
      for await (const item of handlers.answer(request, left.signal)) {
        await send({ item });
        if (left.signal.aborted) return;
      }
      await send({ done: true });
    } catch (error) {
      await send(failure(error));
    }
    socket.end();
  }

  void answer();
  return {
    onLine(length) {
      unread -= Number(length);
      moved.notify();
    },
    onClose() {
      left.abort();
      moved.notify();
    },
  };
}

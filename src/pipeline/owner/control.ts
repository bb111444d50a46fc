// The private socket through which other processes reach the spool's owner.
// A client sends one line, {name, args}, and gets lines back: any number of {item}, then {done} or {error}.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmod, mkdtemp, rename, rm, symlink } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { inodeAt } from '../../spool/folder.js';
import { describeError, ignoring } from '../../support/text.js';
import { RequestError } from '../backlogs.js';

const SOCKET = 'control.sock';
/** A server removes the name that it listened on when it closes, and by then SOCKET may be another owner's. */
const NEW_SOCKET = 'control.new';
/** Systems cut a socket's path at about this length. */
const MAX_SOCKET_PATH = 100;

/** `signal` aborts when the client has left. */
export type Handler = (name: string, args: unknown[], signal: AbortSignal) => AsyncIterable<unknown>;

type Reply = { item: unknown } | { done: true } | { error: string; request: boolean };

/** The owner went away before it had answered in full. */
export class OwnerGoneError extends Error {}

async function withSocketPath<T>(dir: string, name: string, use: (path: string) => Promise<T>): Promise<T> {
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
export async function serveControl(dir: string, handle: Handler): Promise<{ close(): Promise<void> }> {
  const clients = new Set<Socket>();
  const server = createServer((socket) => {
    clients.add(socket.unref());
    socket.on('close', () => clients.delete(socket)).on('error', () => {});
    createInterface(socket)
      .on('error', () => {})
      .once('line', (line) => void answer(socket, line, handle));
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

async function answer(socket: Socket, line: string, handle: Handler): Promise<void> {
  const left = new AbortController();
  socket.once('close', () => left.abort());
  const send = (reply: Reply): Promise<unknown> =>
    new Promise((sent) => socket.write(`${JSON.stringify(reply)}\n`, sent));
  try {
    const { name, args } = JSON.parse(line);
    for await (const item of handle(name, args, left.signal)) {
      await send({ item });
      if (left.signal.aborted) return;
    }
    await send({ done: true });
  } catch (error) {
    await send({ error: describeError(error), request: error instanceof RequestError });
  }
  socket.end();
}

/** The owner's answers to a request, or undefined if no owner is listening. */
export async function askOwner(
  dir: string,
  name: string,
  args: unknown[],
  signal?: AbortSignal,
): Promise<AsyncGenerator<unknown> | undefined> {
  const socket = await withSocketPath(dir, SOCKET, async (path) => {
    const opening = connect(path);
    await once(opening, 'connect');
    return opening;
  }).catch(ignoring('ENOENT', 'ECONNREFUSED'));
  if (!socket) return undefined;
  socket.on('error', () => {}).write(`${JSON.stringify({ name, args })}\n`);
  signal?.addEventListener('abort', () => socket.destroy(), { once: true });
  return readReplies(socket, signal);
}

async function* readReplies(socket: Socket, signal: AbortSignal | undefined): AsyncGenerator<unknown> {
  let held = '';
  try {
    // Chunks are pulled one by one, where readline would read far ahead of a slow consumer.
    for await (const text of socket.setEncoding('utf8')) {
      const lines: string[] = text.split('\n');
      lines[0] = held + lines[0];
      held = lines.pop() ?? '';
      for (const reply of lines.map((line): Reply => JSON.parse(line))) {
        if ('done' in reply) return;
        if ('error' in reply) throw reply.request ? new RequestError(reply.error) : new Error(reply.error);
        yield reply.item;
      }
    }
  } catch (error) {
    ignoring('ECONNRESET', 'EPIPE', 'ERR_STREAM_PREMATURE_CLOSE')(error);
  }
  if (!signal?.aborted) throw new OwnerGoneError('the running topiclog stopped before it had answered');
}

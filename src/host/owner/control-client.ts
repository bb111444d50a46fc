// The client's side of the control socket. A request may take any time, so a quiet owner is pinged on a second
// connection, and only one that answers neither counts as unresponsive.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { RequestError } from '../../pipeline/backlogs.js';
import { errorCode, ignoring } from '../../support/text.js';
import { sleep, within } from '../../support/wait.js';
import { type Reply, type Request, SOCKET, withSocketPath } from './control.js';
import { lineSplitter } from './lines.js';
import { OwnerUnresponsiveError, SILENCE_MS } from './unresponsive.js';

/** How long an owner may be quiet before it is pinged. */
const QUIET_MS = 2000;
/** The timeout is counted in steps, so that it does not run out while this process is itself stopped. */
const STEP_MS = 250;
/** How reading fails when either side has hung up. */
export const HANGUP_CODES = ['ECONNRESET', 'EPIPE', 'ABORT_ERR', 'ERR_STREAM_PREMATURE_CLOSE'];

/** The owner went away before it had answered in full. */
export class OwnerGoneError extends Error {}

export interface AskOptions {
  signal?: AbortSignal;
  /** If it is given, an unresponsive owner is waited for, and this is called in place of a throw. */
  onUnresponsive?(error: OwnerUnresponsiveError): void;
}

/** Undefined if no owner is listening. `signal` destroys the socket. */
export async function sendRequest(
  dir: string,
  request: Request,
  signal?: AbortSignal,
): Promise<Socket | undefined> {
  const socket = await withSocketPath(dir, SOCKET, async (path) => {
    const opening = connect(path);
    await once(opening, 'connect');
    return opening;
  }).catch((error) => {
    // So many connections wait for the owner that the system takes no more.
    if (errorCode(error) === 'EAGAIN') throw new OwnerUnresponsiveError(dir);
    return ignoring('ENOENT', 'ECONNREFUSED')(error);
  });
  socket?.on('error', () => {}).write(`${JSON.stringify(request)}\n`);
  return socket && signal ? addAbortSignal(signal, socket) : socket;
}

/** Throws OwnerUnresponsiveError if an owner listens, and neither answers nor hangs up in time. */
export async function pingOwner(dir: string, timeoutMs = SILENCE_MS, signal?: AbortSignal): Promise<void> {
  const socket = await sendRequest(dir, { name: 'ping', args: [] }, signal);
  if (!socket) return;
  const heard = new Promise((resolve) => socket.once('data', resolve).once('close', resolve));
  let waitedMs = 0;
  while (waitedMs < timeoutMs && !(await within(STEP_MS, heard))) waitedMs += STEP_MS;
  socket.destroy();
  if (waitedMs >= timeoutMs) throw new OwnerUnresponsiveError(dir);
}

/** The owner's answers to a request, or undefined if no owner is listening. */
export async function askOwner(
  dir: string,
  name: string,
  args: unknown[],
  options: AskOptions = {},
): Promise<AsyncGenerator<unknown> | undefined> {
  // An unresponsive owner would carry out the request when it woke, long after its sender was told of a failure.
  if (!options.onUnresponsive) await pingOwner(dir);
  const socket = await sendRequest(dir, { name, args, acknowledges: true }, options.signal);
  return socket && readReplies(dir, socket, options);
}

/** Pings the owner now and then, until `signal` aborts. It ends the socket if the owner is unresponsive. */
async function watchOwner(
  dir: string,
  socket: Socket,
  signal: AbortSignal,
  { onUnresponsive }: AskOptions,
): Promise<void> {
  for (await sleep(QUIET_MS, signal); !signal.aborted; await sleep(QUIET_MS, signal)) {
    try {
      await pingOwner(dir, SILENCE_MS, signal);
    } catch (error) {
      // Any other failure of the ping says nothing about the owner.
      if (!(error instanceof OwnerUnresponsiveError) || signal.aborted) continue;
      if (onUnresponsive) return onUnresponsive(error);
      error.message += '. The request may still be carried out';
      socket.destroy(error);
    }
  }
}

async function* readReplies(dir: string, socket: Socket, options: AskOptions): AsyncGenerator<unknown> {
  const { signal } = options;
  // Chunks are pulled one by one, where readline would read far ahead of a slow consumer.
  const chunks: AsyncIterator<Buffer> = socket[Symbol.asyncIterator]();
  const split = lineSplitter();
  try {
    while (!signal?.aborted) {
      const waiting = new AbortController();
      void watchOwner(dir, socket, waiting.signal, options);
      const { done, value: chunk } = await chunks.next().finally(() => waiting.abort(null));
      if (done) break;
      if (socket.writable) socket.write(`${chunk.length}\n`);
      for (const reply of split(chunk).map((line): Reply => JSON.parse(line))) {
        if ('done' in reply) return;
        if ('error' in reply) throw reply.request ? new RequestError(reply.error) : new Error(reply.error);
        yield reply.item;
      }
    }
  } catch (error) {
    ignoring(...HANGUP_CODES)(error);
  } finally {
    socket.destroy();
  }
  if (!signal?.aborted) throw new OwnerGoneError('the running topiclog stopped before it had answered');
}

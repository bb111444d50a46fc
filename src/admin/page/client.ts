// Calls to the daemon. Addresses are relative, so that a proxy may serve the console under any path.
import { Notifier } from '../../support/wait.js';
import { type Calls, SESSION_HEADER, type Streams } from '../protocol.js';
import { session } from './session.js';

export class NoAnswer extends Error {
  override message = 'topiclog does not answer';
}

/** Notified whenever the daemon answers. */
export const answers = new Notifier();

function cutOff(): never {
  throw new NoAnswer();
}

async function post(name: keyof Calls, given: object, signal?: AbortSignal): Promise<Response> {
  const token = session.token();
  const response = await fetch(`api/${name}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', [SESSION_HEADER]: token ?? '' },
    body: JSON.stringify(given),
    keepalive: name === 'logout',
    signal,
  }).catch(cutOff);
  const { ok, status } = response;
  // These come from a proxy that cannot reach the daemon.
  if ([502, 503, 504].includes(status)) cutOff();
  answers.notify();
  if (ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the answer was ${status}` }));
  // A late refusal must not end a newer session.
  if (status === 401 && token !== null && token === session.token()) session.end(error);
  throw new Error(error);
}

export async function call<Name extends Exclude<keyof Calls, keyof Streams>>(
  name: Name,
  given: Calls[Name]['given'],
  signal?: AbortSignal,
): Promise<Calls[Name]['answer']> {
  return (await post(name, given, signal)).json().catch(cutOff);
}

export async function* stream<Name extends keyof Streams>(
  name: Name,
  given: Calls[Name]['given'],
  signal: AbortSignal,
): AsyncGenerator<Streams[Name]> {
  const { body } = await post(name, given, signal);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader?.read().catch(cutOff);
  let unfinished = '';
  for (let piece = await read(); piece && !piece.done; piece = await read()) {
    const lines = (unfinished + piece.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines) yield JSON.parse(line);
  }
}

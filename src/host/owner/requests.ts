// What can be asked of a spool's owner, and the one place where each request is carried out.

import type { DeadLetter } from '../../pipeline/backlogs.js';
import type { Status } from '../../pipeline/status.js';
import type { Sightings } from '../../pipeline/subscription.js';
import { sleep } from '../../support/wait.js';
import type { OwnerInfo } from './card.js';
import type { AdminInfo, Owner } from './owner.js';

/** A tail's reader is served at most this often, which bounds what a busy one costs the pipeline. */
const TAIL_PAUSE_MS = 20;

/** Each request's arguments, and what it answers with: once, or as a stream. */
export interface Requests {
  status: { args: []; item: Status & { owner?: OwnerInfo; admin?: AdminInfo } };
  deadLetters: { args: [sink: string | null]; item: DeadLetter[] };
  replayDead: { args: [sink: string | null]; item: number };
  purgeDead: { args: [sink: string]; item: number };
  moveBacklog: { args: [from: string, to: string]; item: number };
  purgeBacklog: { args: [sink: string]; item: number };
  /** The first answer is empty, and says that the temporary queue is bound. */
  tail: { args: [patterns: string[], maxBytes: number]; item: Sightings };
  /** Shows that the owner's event loop turns. */
  ping: { args: []; item: true };
  /** Asks an app that owns the spool to let go of it. */
  stepDown: { args: []; item: boolean };
}

export type RequestName = keyof Requests;

type Answer<Item> = Item | Promise<Item> | AsyncIterable<Item>;
type Handlers = {
  [Name in RequestName]: (...args: Requests[Name]['args']) => Answer<Requests[Name]['item']>;
};

export async function* carryOut(
  owner: Owner,
  name: string,
  args: unknown[],
  signal?: AbortSignal,
): AsyncGenerator<unknown> {
  const { pipeline } = owner;
  const { backlogs } = pipeline;
  const handlers: Handlers = {
    status: () => ({
      ...pipeline.status(),
      ...(owner.info.role !== 'command' && { owner: owner.info, admin: owner.admin }),
    }),
    deadLetters: (sink) => backlogs.deadLetters(sink ?? undefined),
    replayDead: (sink) => backlogs.replayDead(sink ?? undefined),
    purgeDead: (sink) => backlogs.purgeDead(sink),
    moveBacklog: (from, to) => backlogs.move(from, to),
    purgeBacklog: (sink) => backlogs.purge(sink),
    ping: () => true,
    stepDown: () => owner.stepDown(),
    async *tail(patterns, maxBytes) {
      const subscription = pipeline.subscribe(patterns, maxBytes);
      signal?.addEventListener('abort', () => subscription.close());
      yield { records: [], skipped: 0 };
      for await (const sightings of subscription) {
        yield sightings;
        await sleep(TAIL_PAUSE_MS);
      }
    },
  };
  if (!Object.hasOwn(handlers, name))
    throw new Error(`the running topiclog does not know the request "${name}"; is it another version?`);
  const answer = await (handlers[name as RequestName] as (...given: unknown[]) => Answer<unknown>)(...args);
  if (typeof answer === 'object' && answer !== null && Symbol.asyncIterator in answer)
    yield* answer as AsyncIterable<unknown>;
  else yield answer;
}

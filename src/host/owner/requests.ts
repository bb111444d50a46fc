// The requests that a spool's owner answers, and the one place where each is carried out.
import type { Pipeline } from '../../pipeline/pipeline.js';
import type { ReplayOrder } from '../../pipeline/replay/state.js';
import type { Status } from '../../pipeline/status.js';
import type { Sightings, Subscription } from '../../pipeline/subscription.js';
import type { Query } from '../../search/query.js';
import { sleep } from '../../support/wait.js';
import type { Announcements } from './announcements.js';
import type { AdminInfo, OwnerInfo } from './owner-info.js';

/** What the requests need of the owner. */
interface Owner {
  readonly pipeline: Pipeline;
  readonly info: OwnerInfo;
  readonly admin: AdminInfo | undefined;
  readonly announcements: Announcements;
  stepDown(): boolean;
}

/** A tail's reader is served at most this often, which bounds what a busy one costs the pipeline. */
const TAIL_PAUSE_MS = 20;

/** The first answer is empty, and says that the temporary queue is bound. */
async function* follow(subscription: Subscription, signal?: AbortSignal): AsyncGenerator<Sightings> {
  if (signal?.aborted) subscription.close();
  signal?.addEventListener('abort', () => subscription.close());
  yield { records: [], skipped: 0 };
  for await (const sightings of subscription) {
    yield sightings;
    await sleep(TAIL_PAUSE_MS);
  }
}

/** Each handler answers once, or with a stream. `signal` aborts when the client has left. */
const handlersOf = (owner: Owner, signal?: AbortSignal) => ({
  status: (): Status & { owner?: OwnerInfo; admin?: AdminInfo } => ({
    ...owner.pipeline.status(),
    ...(owner.info.role !== 'command' && { owner: owner.info, admin: owner.admin }),
  }),
  deadLetters: (sink: string | null) => owner.pipeline.backlogs.deadLetters(sink ?? undefined),
  replayDead: (sink: string | null) => owner.pipeline.backlogs.replayDead(sink ?? undefined),
  purgeDead: (sink: string) => owner.pipeline.backlogs.purgeDead(sink),
  moveBacklog: (from: string, to: string) => owner.pipeline.backlogs.move(from, to),
  purgeBacklog: (sink: string) => owner.pipeline.backlogs.purge(sink),
  replay: async (order: ReplayOrder) => (await owner.pipeline.replays()).start(order),
  followReplay: async (id: string) => (await owner.pipeline.replays()).follow(id),
  dismissReplay: async (id: string) => (await owner.pipeline.replays()).dismiss(id),
  cancelReplay: async (id: string) => (await owner.pipeline.replays()).cancel(id),
  setPaused: (sink: string, paused: boolean) => owner.pipeline.setPaused(sink, paused).then(() => paused),
  /** Shows that the owner's event loop is running. */
  ping: (): boolean => true,
  /** Asks an app that owns the spool to release it. */
  stepDown: (): boolean => owner.stepDown(),
  async *tail(patterns: string[], maxBytes: number, announcement?: string | null): AsyncGenerator<Sightings> {
    const bound = announcement ? owner.announcements.claim(announcement) : undefined;
    const subscription = bound ?? owner.pipeline.subscribe(patterns, maxBytes);
    yield* follow(subscription, signal);
  },
  async *tailMatching(query: Query, maxBytes: number): AsyncGenerator<Sightings> {
    const filter = (await import('../../search/live.js')).liveFilter(query, owner.pipeline.config);
    yield* follow(owner.pipeline.subscribe(query.patterns, maxBytes).filteredBy(filter), signal);
  },
});

type Handlers = ReturnType<typeof handlersOf>;
type ItemOf<Answer> = Awaited<Answer> extends AsyncIterable<infer Item> ? Item : Awaited<Answer>;

export type RequestName = keyof Handlers;
export type Requests = {
  [Name in RequestName]: { args: Parameters<Handlers[Name]>; item: ItemOf<ReturnType<Handlers[Name]>> };
};

export async function* handleRequest(
  owner: Owner,
  name: string,
  args: unknown[],
  signal?: AbortSignal,
): AsyncGenerator<unknown> {
  const handlers: Record<string, (...given: never[]) => unknown> = handlersOf(owner, signal);
  if (!Object.hasOwn(handlers, name))
    throw new Error(`the running topiclog does not know the request "${name}"; is it another version?`);
  const answer = await handlers[name](...(args as never[]));
  if (Symbol.asyncIterator in Object(answer)) yield* answer as AsyncIterable<unknown>;
  else yield answer;
}

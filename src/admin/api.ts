// What the page can ask for once it has logged in.
import { hostname } from 'node:os';
import * as z from 'zod';
import { explain } from '../config/explain.js';
import type { Owner } from '../host/owner/owner.js';
import { RequestError } from '../pipeline/backlogs.js';
import { parseQuery } from '../search/query.js';
import { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { formatCount } from '../support/units.js';
import { Mutex } from '../support/wait.js';
import { checkBinding, saveBinding } from './config-file.js';
import { type History, totalBacklog } from './history.js';
import type { Session } from './login.js';
import type { Calls } from './protocol.js';
import { patternText, searchRequest, tailRequest } from './query.js';
import { oldestDeadLetters, tail } from './records.js';
import { Searches } from './search/searches.js';
import { topologyOf } from './topology.js';

interface Caller {
  address: string;
  session: Session;
  /** Aborts when the caller hangs up or its session ends. */
  gone: AbortSignal;
}

type Handler<Answer> = (body: unknown, caller: Caller) => Answer | Promise<Answer>;
export type Api = { [Name in Exclude<keyof Calls, 'login'>]: Handler<Calls[Name]['answer']> };

const bindingChange = { queue: z.string(), pattern: patternText, bound: z.boolean() };

/** A handler for bodies of this shape. */
export function taking<Shape extends z.ZodRawShape, Rest extends unknown[], Answer>(
  shape: Shape,
  handle: (given: z.output<z.ZodObject<Shape>>, ...rest: Rest) => Answer,
): (body: unknown, ...rest: Rest) => Answer {
  const schema = z.object(shape);
  return (body, ...rest) => {
    const { data, error } = schema.safeParse(body);
    if (error) throw new RequestError(error.issues[0].message);
    return handle(data, ...rest);
  };
}

export function createApi(owner: Owner, history: History, report: Reporter): Api {
  const { pipeline } = owner;
  const edits = new Mutex();
  const searches = new Searches();
  const note = ({ address }: Caller, deed: string): void => report.say(`admin: ${address} ${deed}`);
  return {
    logout(_, { session }) {
      session.end();
      return {};
    },
    snapshot: taking({ since: z.number() }, ({ since }) => {
      const status = pipeline.status();
      return {
        at: Date.now(),
        host: hostname(),
        status,
        topology: topologyOf(pipeline.config),
        backlog: totalBacklog(status, pipeline.config),
        history: history.since(since),
      };
    }),
    tail: taking(tailRequest, (text, { gone }: Caller) => tail(pipeline, parseQuery(text), gone)),
    search: taking(searchRequest, ({ before, zoneOffsetMs, ...text }, { gone }: Caller) =>
      searches.run({ config: pipeline.config, query: parseQuery(text), before, zoneOffsetMs }, gone),
    ),
    route: taking(
      {
        text: z.string(),
        kind: z.literal('key').optional(),
        source: z.string().optional(),
        file: z.string().optional(),
      },
      (question) =>
        explain(pipeline.config, question, new Reporter(() => {})).catch((error) => {
          throw new RequestError(describeError(error));
        }),
    ),
    deadLetters: taking({ sink: z.string() }, ({ sink }) => oldestDeadLetters(pipeline, sink)),
    replay: taking({ sink: z.string() }, async ({ sink }, caller: Caller) => {
      const replayed = await pipeline.backlogs.replayDead(sink);
      note(caller, `replayed ${formatCount(replayed, 'dead letter')} of ${sink}`);
      return { replayed };
    }),
    pause: taking({ sink: z.string(), paused: z.boolean() }, async ({ sink, paused }, caller: Caller) => {
      await pipeline.setPaused(sink, paused);
      note(caller, `${paused ? 'paused' : 'resumed'} ${sink}`);
      return {};
    }),
    bind: taking(bindingChange, ({ queue, pattern, bound }, caller: Caller) =>
      edits.run(async () => {
        const { file } = pipeline.config;
        if (file === undefined) throw new RequestError('this config has no file to write to');
        if (bound) await checkBinding(file, pattern);
        await saveBinding(file, { queue, pattern, bound }, report);
        note(caller, `${bound ? 'added' : 'removed'} the binding "${pattern}" of ${queue}`);
        const error = await owner.reload();
        if (error !== undefined)
          throw new RequestError(`the file is changed, but its reload failed: ${error}`);
        return {};
      }),
    ),
  };
}

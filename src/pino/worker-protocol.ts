// What a delivery thread and its worker share. The worker answers in shared memory, since an exiting app can block on
// that, and can receive no message.
import type { Config } from '../config/schema.js';

/** More than any count of requests, so that no one waits for a dead worker. */
export const DEAD = 2 ** 31 - 1;

export interface WorkerData {
  config: Config;
  /** One cell: how many requests to finish have been carried out, or `DEAD`. */
  finished: Int32Array;
  /** The app's copy of topiclog, from which the worker finds packages. Undefined in some bundles. */
  origin: string | undefined;
}

/** To finish is to deliver what can be delivered, and release the spool. It may be asked again and again. */
export type Request = { kind: 'finish'; drainMs: number } | { kind: 'resume' };

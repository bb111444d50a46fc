// What the delivery thread and its worker share. The worker counts its answers in shared memory, since an exiting app
// can block on that, and can receive no message.
import type { Config } from '../../config/schema.js';

/** More than any count of requests, so that no one waits for a dead worker. */
export const DEAD = 2 ** 31 - 1;

export interface WorkerData {
  /** One cell: how many requests have been carried out, with all before them, or `DEAD`. */
  done: Int32Array;
  /** The app's copy of topiclog, from which the worker finds packages. Undefined in some bundles. */
  origin: string | undefined;
  /** The worker's packed code, or a descriptor of the file that holds it. */
  pack: number | Uint8Array;
}

/** A config, and the environment in which its file is read again. */
export interface Job {
  config: Config;
  env: NodeJS.ProcessEnv;
}

/** To finish is to deliver what can be delivered, and release the spool. It may be asked again and again. */
export type Request = Job & ({ kind: 'start' } | { kind: 'finish'; drainMs: number });

/** The worker's only message: another has the spool, so the job that this request started has ended. */
export interface Standby {
  request: number;
}

/** The app's preloads are not run again: one that makes a logger would start threads without end. */
export const withoutPreloads = ({ NODE_OPTIONS: _, ...env }: NodeJS.ProcessEnv): NodeJS.ProcessEnv => env;

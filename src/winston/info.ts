// What winston hands to a transport for each log call.
import { isError } from '../support/errors.js';

/** The level as it was logged, whatever a format has made of the `level` field. */
export const LEVEL = Symbol.for('level');
/** What the format wrote. */
export const FORMATTED = Symbol.for('message');
/** The call's arguments after its message. */
export const SPLAT = Symbol.for('splat');
/** Ours: the error that was logged in place of a message. */
export const LOGGED_ERROR = Symbol('logged error');

export type Fields = Record<string, unknown>;

export type Info = Fields & {
  [LEVEL]?: string;
  [FORMATTED]?: unknown;
  [SPLAT]?: unknown[];
  [LOGGED_ERROR]?: Error;
};

export const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** A transport's own format gets a copy of the info, which the message and stack of an error would not survive. */
export function keepingError(info: Info): Info {
  const error = isError(info) ? info : info.message;
  return isError(error) ? { ...error, ...info, message: error.message, [LOGGED_ERROR]: error } : info;
}

// Errors that an app logs.
import { types } from 'node:util';
import { err, type SerializedError } from 'pino-std-serializers';

/** Under Jest, the errors of Node's own modules are no instances of the app's `Error`. */
export const isError = (value: unknown): value is Error =>
  typeof value === 'object' && (value instanceof Error || types.isNativeError(value));

/** As pino writes it, with its causes. pino's serializer marks the error, and so would throw on a frozen one. */
export const serializeError = (error: Error): SerializedError =>
  err(Object.isExtensible(error) ? error : Object.create(error));

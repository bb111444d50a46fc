// Which of a record's fields came from the log call. winston keeps them apart only in `log.info(message, fields)`.
import { hasRivalField } from '../host/app/logger-system.js';
import { type Fields, type Info, isObject, SPLAT } from './info.js';

const CALL_FIELDS = Symbol('call fields');

export interface Logger {
  defaultMeta?: Fields | null;
  levels?: object;
}

type Method = (...args: unknown[]) => unknown;
type Marked = Info & { [CALL_FIELDS]?: Fields };

const watched = new WeakSet<Logger>();

export function callFieldsOf(info: Marked): object | undefined {
  const fields = info[SPLAT]?.[0];
  return isObject(fields) ? fields : info[CALL_FIELDS];
}

/** Has the logger, and so its children, note the fields of a call such as `log.info({ message, service })`. */
export function watchCalls(logger: Logger): void {
  if (watched.has(logger)) return;
  watched.add(logger);
  const methods = logger as Record<string, Method>;
  for (const name of ['log', ...Object.keys(logger.levels ?? {})]) {
    // A logger gets its first transports before its class has the methods for its levels.
    const own = Object.hasOwn(logger, name) ? methods[name] : undefined;
    methods[name] = function (this: unknown, ...args: unknown[]): unknown {
      const last = args[args.length - 1];
      if (args.length <= (name === 'log' ? 2 : 1) && isObject(last)) mark(last, logger);
      return (own ?? Object.getPrototypeOf(logger)[name]).apply(this, args);
    };
  }
}

/** In such a call, winston lets `defaultMeta` replace the call's fields. */
function mark(call: Marked, { defaultMeta }: Logger): void {
  if (!hasRivalField(call)) return;
  const names = Object.keys(call).filter((name) => !(defaultMeta && name in defaultMeta));
  Reflect.set(call, CALL_FIELDS, Object.fromEntries(names.map((name) => [name, true])));
}

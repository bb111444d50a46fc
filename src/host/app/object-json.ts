// Writes an object that was published as pino would log it.
import { configure } from 'safe-stable-stringify';
import { COMMON_TIME_FIELDS } from '../../record/fields.js';
import { isError, serializeError } from '../../support/errors.js';

type Fields = Record<string, unknown>;

/** Undefined for an array, or for what is no object. */
export function objectJson(given: object | null | undefined): string | undefined {
  const plain = isError(given)
    ? { err: given }
    : ((given as { toJSON?(): unknown } | null)?.toJSON?.() ?? given);
  if (typeof plain !== 'object' || plain === null || Array.isArray(plain)) return undefined;
  const fields = withErrorsSerialized(plain as Fields);
  const json = stringify(fields);
  if (COMMON_TIME_FIELDS.some((name) => fields[name] !== undefined)) return json;
  return `{"time":${Date.now()}${json === '{}' ? '' : ','}${json.slice(1)}`;
}

/** JSON.stringify would give `{}` for an error. The message of `err` is the record's, unless that has its own. */
function withErrorsSerialized(given: Fields): Fields {
  let fields = given;
  for (const name of Object.keys(given)) {
    const value = given[name];
    if (!isError(value)) continue;
    fields = { ...fields, [name]: serializeError(value) };
    if (name === 'err' && fields.msg === undefined) fields.msg = value.message;
  }
  return fields;
}

function stringify(fields: Fields): string {
  try {
    return JSON.stringify(fields);
  } catch {
    return stringifyUnruly(fields);
  }
}

/** For bigints and circles. An object with circles can unfold without end, so it alone is cut at pino's limits. */
function stringifyUnruly(fields: Fields): string {
  try {
    return configure({ deterministic: false, circularValue: Error })(fields) as string;
  } catch {
    return configure({ deterministic: false, maximumDepth: 5, maximumBreadth: 100 })(fields) as string;
  }
}

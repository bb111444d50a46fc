// What Fluent Bit keeps of OTLP beside its records, under the names that the `http` source gives it.
import { formatSize, KiB } from '../../support/units.js';
import { toJson } from './msgpack.js';

/** Each of a group's records repeats them. */
const MAX_GROUP_BYTES = 64 * KiB;

export interface Group {
  system?: string;
  resource?: object;
  scope?: object;
}

const unlessEmpty = (value: unknown): object | undefined =>
  typeof value === 'object' && value !== null && Object.keys(value).length > 0 ? value : undefined;

/** From the body of the marker that starts a group. */
export function groupOf(body: unknown): Group {
  const { resource, scope } = Object(body);
  const service = resource?.attributes?.['service.name'];
  // That is what the SDKs send when they were given no name.
  const isNamed = typeof service === 'string' && !service.startsWith('unknown_service');
  const group = {
    system: (isNamed && service) || undefined,
    resource: unlessEmpty(resource?.attributes),
    scope: unlessEmpty(scope),
  };
  if (toJson(group).length > MAX_GROUP_BYTES)
    throw new Error(`its group's resource and scope are over ${formatSize(MAX_GROUP_BYTES)}`);
  return group;
}

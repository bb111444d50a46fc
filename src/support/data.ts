// A config as plain data, before it is validated, and paths into it.

/** The keys and list indexes that lead to a value. */
export type Path = readonly PropertyKey[];

export const formatPath = (path: Path): string =>
  path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`))
    .join('')
    .slice(1);

export const startsWith = (path: Path, prefix: Path): boolean =>
  prefix.every((step, index) => step === path[index]);

export const valueAt = (data: unknown, path: Path): unknown =>
  path.reduce((value, step) => (value as Record<PropertyKey, unknown> | undefined)?.[step], data);

/** A plain object, from this realm or another. A class's instance, among a sink's options, is left alone. */
export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' &&
  value !== null &&
  (Object.getPrototypeOf(value)?.constructor?.name ?? 'Object') === 'Object';

export const mapValues = <From, To>(
  mapping: Record<string, From>,
  change: (value: From, name: string) => To,
): Record<string, To> =>
  Object.fromEntries(Object.entries(mapping).map(([name, value]) => [name, change(value, name)]));

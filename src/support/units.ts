// Sizes and durations, as people write them in a config and as messages show them.

export const KiB = 1024;
export const MiB = 1024 * KiB;
const GiB = 1024 * MiB;

type Units = ReadonlyMap<string, number>;

const BYTES: Units = new Map(
  Object.entries({
    '': 1,
    b: 1,
    kb: 1e3,
    mb: 1e6,
    gb: 1e9,
    tb: 1e12,
    kib: KiB,
    mib: MiB,
    gib: GiB,
    tib: 1024 * GiB,
  }),
);
const MILLISECONDS: Units = new Map(
  Object.entries({ ms: 1, s: 1e3, m: 60e3, h: 3600e3, d: 86_400e3, w: 604_800e3 }),
);

function parseQuantity(value: string | number, units: Units): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/i.exec(String(value).trim()) ?? [];
  if (amount === undefined) return undefined;
  const factor = amount === '0' && unit === '' ? 1 : units.get(unit.toLowerCase());
  return factor === undefined ? undefined : Math.round(Number(amount) * factor);
}

/** Grafana and Elasticsearch take a capital M for months. */
export const ambiguityIn = (duration: string | number): string | undefined =>
  /\d ?M(?![a-zA-Z])/.test(String(duration))
    ? 'M could mean minutes or months; write m, or count the days, as in 30d'
    : undefined;

/** Milliseconds, or undefined. A bare number is refused: it could be seconds as well as milliseconds. */
export const parseDuration = (text: string | number): number | undefined =>
  ambiguityIn(text) ? undefined : parseQuantity(text, MILLISECONDS);

export const parseSize = (text: string | number): number | undefined => parseQuantity(text, BYTES);

export function formatSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function formatDuration(ms: number): string {
  const [unit, factor] = [...MILLISECONDS].findLast(([, each]) => ms >= each) ?? ['ms', 1];
  return `${Number((ms / factor).toFixed(1))}${unit}`;
}

/** "1 record", "12,000 records". A regular expression groups the digits because Intl is slow to start. */
export function formatCount(count: number, noun?: string): string {
  const digits = String(count).replace(/\B(?=(\d{3})+$)/g, ',');
  return noun ? `${digits} ${noun}${count === 1 ? '' : 's'}` : digits;
}

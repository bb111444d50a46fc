// Numbers for a glance.
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const short = (count: number): string =>
  compact.format(count < 10 ? Number(count.toFixed(1)) : Math.round(count));

export const exact = (count: number): string => count.toLocaleString('en');

export const counted = (count: number, noun: string): string =>
  `${exact(count)} ${noun}${count === 1 ? '' : 's'}`;

export const perSecond = (rate: number | undefined): string => `${rate === undefined ? '–' : short(rate)}/s`;

export const clock = (time: number): string => new Date(time).toLocaleTimeString('en-GB');

const DAY = { day: 'numeric', month: 'short' } as const;
const MINUTE = { hour: '2-digit', minute: '2-digit' } as const;
const SECOND = { ...MINUTE, second: '2-digit' } as const;
const formatOf = (parts: Intl.DateTimeFormatOptions): ((time: number) => string) =>
  new Intl.DateTimeFormat('en-GB', parts).format;

export const dayAndMinute = formatOf({ ...DAY, ...MINUTE });
const dayAndMillisecond = formatOf({ ...DAY, ...SECOND, fractionalSecondDigits: 3 });
const dayAndSecond = formatOf({ ...DAY, ...SECOND });
const dayAndYear = formatOf({ ...DAY, year: 'numeric' });
const yearAndSecond = formatOf({ ...DAY, year: 'numeric', ...SECOND });

/** A time of another year shows that in place of its milliseconds. */
export const moment = (time: number): string =>
  (new Date(time).getFullYear() === new Date().getFullYear() ? dayAndMillisecond : yearAndSecond)(time);

/** The daemon's messages have ISO times, since it does not know the reader's zone. */
export const withLocalTimes = (message: string): string =>
  message.replace(/\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)/g, (iso) =>
    Date.parse(iso) ? moment(Date.parse(iso)) : iso,
  );

/** The format that tells apart the bars of a chart that spans so long. */
export function timeIn(spanMs: number): (time: number) => string {
  if (spanMs < 150_000) return dayAndMillisecond;
  if (spanMs < 150 * 60_000) return dayAndSecond;
  return spanMs < 150 * 86_400_000 ? dayAndMinute : dayAndYear;
}

/** In the largest of `units` that it fills. */
function scaled(amount: number, units: Record<string, number>): string {
  const entries = Object.entries(units);
  const [unit, factor] = entries.findLast(([, each]) => amount >= each) ?? entries[0];
  return `${Number((amount / factor).toFixed(amount < 10 * factor ? 1 : 0))} ${unit}`;
}

export const size = (bytes: number): string =>
  scaled(bytes, { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 });

export const age = (ms: number): string => scaled(ms, { s: 1000, min: 60_000, h: 3600_000, d: 86_400_000 });

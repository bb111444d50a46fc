const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];

/** RFC 3164's `Mmm dd hh:mm:ss`. Network gear adds a year or a fraction. */
export const BSD_TIME = String.raw`(?:${MONTHS.join('|')}) [ \d]?\d (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d{1,9})?`;

/** The time in ISO form: in our own zone, and in the year that puts it nearest `now`. Undefined if it is no date. */
export function parseBsdTime(stamp: string, now: Date): string | undefined {
  const [monthName, day, ...rest] = stamp.split(/ +/);
  const month = MONTHS.indexOf(monthName);
  const [hours, minutes, seconds] = rest[rest.length - 1].split(':').map(Number);
  if (hours > 23 || minutes > 59 || seconds >= 61) return undefined;
  const years = rest.length === 2 ? [Number(rest[0])] : [-1, 0, 1].map((step) => now.getFullYear() + step);
  const distance = (date: Date): number => Math.abs(date.getTime() - now.getTime());
  return years
    .map((year) => new Date(year, month, Number(day), hours, minutes, 0, Math.round(seconds * 1000)))
    .filter((date) => date.getMonth() === month)
    .sort((a, b) => distance(a) - distance(b))[0]
    ?.toISOString();
}

// Time zones: what a clock's reading means. Times and offsets are in seconds, and offsets count east of UTC.

export const DAY = 86_400;
const MAX_REMEMBERED_DAYS = 4096;
const OFFSET = /([+-])(\d\d):?(\d\d)(?::(\d\d))?$/;

/** By hours east of UTC. Some names are used in several parts of the world. */
const NAMES_BY_OFFSET: readonly [number, string][] = [
  [-10, 'HST'],
  [-9, 'AKST HDT'],
  [-8, 'PST AKDT'],
  [-7, 'MST PDT'],
  [-6, 'CST MDT'],
  [-5, 'EST CDT'],
  [-4, 'AST EDT'],
  [-3.5, 'NST'],
  [-3, 'ADT BRT'],
  [-2.5, 'NDT'],
  [0, 'UTC GMT WET'],
  [1, 'CET MET BST WEST WAT IST'],
  [2, 'CEST MEST EET SAST CAT IST'],
  [3, 'EEST MSK EAT IDT'],
  [5, 'PKT'],
  [5.5, 'IST'],
  [7, 'WIB ICT'],
  [8, 'CST HKT SGT AWST WITA'],
  [9, 'JST KST WIT'],
  [9.5, 'ACST'],
  [10, 'AEST'],
  [10.5, 'ACDT'],
  [11, 'AEDT'],
  [12, 'NZST'],
  [13, 'NZDT'],
];

/** The offsets that an abbreviation such as `CEST` may stand for. */
export const offsetsNamed = (abbreviation: string): number[] =>
  NAMES_BY_OFFSET.filter(([, names]) => names.split(' ').includes(abbreviation)).map(
    ([hours]) => hours * 3600,
  );

/** The offsets in force around one day, and the moment from which the second holds. */
interface Period {
  day: number;
  before: number;
  after: number;
  change: number;
}

function offsetIn(text: string): number {
  const [, sign = '+', hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  return Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function offsetFinder(name: string | undefined): (time: number) => number {
  if (name === undefined) return (time) => -60 * new Date(time * 1000).getTimezoneOffset();
  if (/^[+-][01]\d:?[0-5]\d$/.test(name)) return () => offsetIn(name);
  const format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  return (time) => offsetIn(format.format(time * 1000));
}

/** Undefined unless `name` is an IANA name or an offset such as `+02:00`. */
export function zoneNamed(name: string): Zone | undefined {
  try {
    return new Zone(name);
  } catch {
    return undefined;
  }
}

/** Undefined if `TZ` gives it by its rules, and not by a name. */
export function localZoneName(): string | undefined {
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  return zoneNamed(timeZone) && timeZone;
}

/** A `reading` is what the zone's clocks show, counted as if they showed UTC. */
export class Zone {
  readonly #offsetAt: (time: number) => number;
  readonly #periods = new Map<number, Period>();
  #last: Period | undefined;

  /** With no name, the machine's. */
  constructor(name?: string) {
    this.#offsetAt = offsetFinder(name);
  }

  /** The first moment with this reading. One that the clocks skipped counts as if they had not changed yet. */
  first(reading: number): number {
    const { before, after, change } = this.#periodOf(reading);
    return reading - (reading - Math.max(before, after) < change ? before : after);
  }

  /** The same as `first`, except in the hour that repeats when the clocks go back. */
  last(reading: number): number {
    const { before, after, change } = this.#periodOf(reading);
    return reading - (reading - after < change ? before : after);
  }

  #periodOf(reading: number): Period {
    const day = Math.floor(reading / DAY);
    if (this.#last?.day !== day) this.#last = this.#periods.get(day) ?? this.#learn(day);
    return this.#last;
  }

  /** No zone changes twice in three days. */
  #learn(day: number): Period {
    let [earlier, change] = [(day - 1) * DAY, (day + 2) * DAY];
    const [before, after] = [this.#offsetAt(earlier), this.#offsetAt(change)];
    while (before !== after && change - earlier > 1) {
      const middle = Math.floor((earlier + change) / 2);
      if (this.#offsetAt(middle) === before) earlier = middle;
      else change = middle;
    }
    const period = { day, before, after, change };
    if (this.#periods.size >= MAX_REMEMBERED_DAYS) this.#periods.clear();
    this.#periods.set(day, period);
    return period;
  }
}

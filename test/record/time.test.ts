import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { keyingOptions } from '../../src/record/options.js';
import { millisecondsOf, type TimeOption, TimeReader } from '../../src/record/time.js';
import { CLEAR_FORMS } from '../../src/record/time-forms.js';
import { lineOf, readerWith, SEEDED } from './support.js';

afterEach(() => void vi.useRealTimers());

function readAll(texts: string[], option: TimeOption = {}) {
  const reader = new TimeReader({ zone: 'UTC', ...option });
  return texts.map((text) => {
    const time = reader.read(Buffer.from(text), 0, Buffer.byteLength(text));
    return time && new Date(millisecondsOf(time)).toISOString().replace('.000', '');
  });
}
const read = (text: string, option?: TimeOption) => readAll([text], option)[0];

test.each([
  '2026-03-04 05:06:07 UTC',
  '2026-03-04 06:06:07 CET',
  '2026-03-04 08:06:07 +03',
  '2026-03-04 06:06:07 +0100 CET m=+0.001',
  '2026-03-04T06:06:07+01:00[Europe/Paris]',
  '04/Mar/2026:00:06:07 -0500',
  '04-Mar-2026 06:06:07 Europe/Berlin',
  'Wed, 04 Mar 2026 05:06:07 GMT',
  'Wed Mar  4 05:06:07 2026',
  'Wed Mar 04 14:06:07 JST 2026',
  'Wed Mar 04 2026 06:06:07 GMT+0100 (Central European Standard Time)',
  'Mar 04, 2026 5:06:07\u202fAM',
  '4.3.2026 05:06:07',
  '2026-03-04 05:06:07 am',
  '20260304T050607Z',
  '260304  5:06:07',
])('%s needs no format', (text) => expect(read(text)).toBe('2026-03-04T05:06:07Z'));

test.each([
  '2026-02-29 05:06:07',
  '2026-04-31 05:06:07',
  '2026-03-04 24:06:07',
  '2026-03-04 05:06:078',
  '2026-03-04 05:06:07 XYZ',
  '2026-03-04 05:06:07 IST',
  '03/04/2026 05:06:07',
  '26/03/04 05:06:07',
  '2026-03-04',
  '',
])('%j is no certain time', (text) => expect(read(text)).toBeUndefined());

test.each([
  ['25/12/2026 17:06:07', {}, '2026-12-25T17:06:07Z'],
  ['12/25/2026, 5:06:07 PM', {}, '2026-12-25T17:06:07Z'],
  ['03/04/2026 05:06:07', { format: '%m/%d/%Y %T' }, '2026-03-04T05:06:07Z'],
  ['03/04/2026 12:06 am', { format: '%d/%m/%Y %I:%M %p' }, '2026-04-03T00:06:00Z'],
  ['20260304050607123', { format: '%Y%m%d%H%M%S%3N' }, '2026-03-04T05:06:07.123Z'],
  ['2026年3月4日 05:06:07:12', { format: '%Y年%-m月%-d日 %T:%f' }, '2026-03-04T05:06:07.120Z'],
  ['2024.366', { format: '%Y.%j' }, '2024-12-31T00:00:00Z'],
  ['2026-03-04T05:06:07.5Z', { format: '%FT%T%.fZ', zone: 'Asia/Tokyo' }, '2026-03-04T05:06:07.500Z'],
  ['86400000', { format: 'ms' }, '1970-01-02T00:00:00Z'],
  ['2026-03-04 10:36:07 IST', { zone: 'Asia/Kolkata' }, '2026-03-04T05:06:07Z'],
  ['2026-03-04 02:06:07', { zone: '-03:00' }, '2026-03-04T05:06:07Z'],
  ['2026-03-29 02:30:00', { zone: 'Europe/Paris' }, '2026-03-29T01:30:00Z'],
])('%s with %j is %s', (text, option, iso) => expect(read(text, option)).toBe(iso));

test('a log goes twice through the hour that repeats', () => {
  const clocks = ['01:59', '02:10', '02:50', '02:49', '02:05', '02:55', '03:00'];
  const times = readAll(
    clocks.map((clock) => `2026-10-25 ${clock}:00`),
    { zone: 'Europe/Paris' },
  );
  expect(times.map((iso) => iso?.slice(11, 16)).join(' ')).toBe('23:59 00:10 00:50 00:49 01:05 01:55 02:00');
});

test.each([
  ['2027-01-01T00:00:05Z', 'Dec 31 23:59:58', '2026-12-31T23:59:58Z'],
  ['2026-12-31T23:59:58Z', 'Jan  1 00:00:05', '2027-01-01T00:00:05Z'],
  ['2026-12-01T00:00:00Z', 'Feb  1 00:00:00', '2026-02-01T00:00:00Z'],
  ['2027-01-01T00:00:00Z', 'Feb 29 00:00:00', '2024-02-29T00:00:00Z'],
  ['2027-01-01T00:00:05Z', '23:59:58', '2026-12-31T23:59:58Z'],
])('at %s, %s is %s', (now, text, iso) => {
  vi.setSystemTime(now);
  expect(read(text, { format: '%T' })).toBe(iso);
});

const ZONES = ['UTC', 'America/New_York', 'Europe/Dublin', 'Australia/Lord_Howe', 'Asia/Kathmandu'];
const formatters = new Map<string, Intl.DateTimeFormat>();

/** strftime, by way of Intl. */
function written(format: string, ms: number, timeZone: string) {
  const part = (options: Intl.DateTimeFormatOptions, type: string) => {
    const id = timeZone + JSON.stringify(options);
    if (!formatters.has(id)) formatters.set(id, new Intl.DateTimeFormat('en-US', { timeZone, ...options }));
    return `${
      formatters
        .get(id)
        ?.formatToParts(ms)
        .find((each) => each.type === type)?.value
    }`;
  };
  const two = (type: string, more = {}) => part({ [type]: 'numeric', ...more }, type).padStart(2, '0');
  const letters: Record<string, () => string> = {
    Y: () => two('year'),
    y: () => two('year').slice(2),
    m: () => two('month'),
    b: () => part({ month: 'short' }, 'month'),
    B: () => part({ month: 'long' }, 'month'),
    d: () => two('day'),
    a: () => part({ weekday: 'short' }, 'weekday'),
    H: () => two('hour', { hourCycle: 'h23' }),
    I: () => two('hour'),
    p: () => part({ hour: 'numeric' }, 'dayPeriod'),
    M: () => two('minute'),
    S: () => `${two('second')}.${String(ms % 1000).padStart(3, '0')}`,
    Z: () => part({ timeZoneName: 'longOffset' }, 'timeZoneName'),
  };
  return format.replace('%T', '%H:%M:%S').replace(/%(.)/g, (_, letter) => letters[letter]());
}

test('each usual form reads back, in any zone, as a moment whose clock shows the same', () => {
  // Half of the times are near a change of the clocks.
  const changes = ['2026-03-08T07', '2026-11-01T06', '2026-10-25T01', '2026-04-04T15', '2026-10-03T15'];
  const times = fc.oneof(
    fc.integer({ min: 6e11, max: 3e12 }),
    fc
      .tuple(fc.constantFrom(...changes), fc.integer({ min: -7.2e6, max: 7.2e6 }))
      .map(([hour, ms]) => Date.parse(`${hour}:00Z`) + ms),
  );
  fc.assert(
    fc.property(fc.constantFrom(...CLEAR_FORMS), times, fc.constantFrom(...ZONES), (form, ms, zone) => {
      vi.setSystemTime(ms + 86_400_000);
      const text = written(form, ms, zone);
      const got = Date.parse(`${read(text, { zone })}`);
      expect(written(form, got, zone)).toBe(text);
      expect([0, 30, 60]).toContain((ms - got) / 60_000);
    }),
    { ...SEEDED, numRuns: 600 },
  );
});

test('a damaged time reads the same whatever bytes stand around it', () => {
  const reader = new TimeReader({ zone: 'UTC' });
  const piece = fc.string({ unit: fc.constantFrom(...'0159:.,/+- TZMarUC'), maxLength: 4 });
  const forms = fc.constantFrom(
    ...CLEAR_FORMS.map((form) => `${written(form, 1772600767123, 'UTC')} +01:00`),
  );
  fc.assert(
    fc.property(forms, fc.nat(40), piece, piece, (whole, cut, tail, around) => {
      const text = whole.slice(0, cut) + tail;
      const padded = Buffer.from(around + text + around);
      expect(reader.read(padded, around.length, around.length + text.length)).toEqual(
        reader.read(Buffer.from(text), 0, text.length),
      );
    }),
    SEEDED,
  );
});

const TIME = '2026-03-04T05:06:07.000Z';
test.each([
  [{ zone: 'Asia/Tokyo' }, { time: '2026-03-04 14:06:07' }, { time: TIME }],
  [{ zone: 'Asia/Tokyo' }, { asctime: '2026-03-04 14:06:07,000' }, { time: TIME }],
  [{ zone: 'Asia/Tokyo' }, { ts: '2026-03-04T05:06:07Z' }, {}],
  [{ field: 'a.at', format: 'us' }, { a: { at: 1772600767000123 } }, { time: '2026-03-04T05:06:07.000123Z' }],
  [{ field: 'at' }, { at: 1772600767, time: 12 }, { time: TIME, originalTime: 12 }],
  [{ format: '%d/%m/%Y %T %z' }, { time: '04/03/2026 06:06:07 +0100' }, { time: TIME }],
])('with time: %j, %j gains %j', (time, record, gained) => {
  const { read, messages } = readerWith({ source: { time } });
  expect(JSON.parse(read(lineOf(record)).lines[0])).toEqual({ ...record, ...gained });
  expect(messages).toEqual([]);
});

test.each([
  [undefined, { time: '03/04/2026 05:06:07' }, 'does not show which number is the day'],
  [{ format: '%d/%m/%Y' }, { time: 'May 5' }, 'a time shaped like "aaa 9" does not fit "%d/%m/%Y"'],
  [{ field: 'at' }, { msg: 'a' }, 'some records lack "at"'],
])('with time: %j, %j is left alone, with one message', (time, record, message) => {
  const { read, messages } = readerWith({ source: { time } });
  expect(read(lineOf(record).repeat(2)).lines.map((line) => JSON.parse(line))).toEqual([record, record]);
  expect(messages).toEqual([expect.stringContaining(message)]);
});

test.each([
  [{ format: 'yyyy-MM-dd' }, 'a strftime format such as'],
  [{ format: '%Y-%m-%d %Q' }, '%Q is not known'],
  [{ format: '%Y-%M-%d' }, '%M is the minute'],
  [{ format: '%F %I:%M' }, 'needs %p'],
  [{ zone: 'Europe/Nowhere' }, 'expected an IANA time zone'],
])('time: %j is refused', (time, message) =>
  expect(keyingOptions.safeParse({ time }).error?.issues[0].message).toContain(message),
);

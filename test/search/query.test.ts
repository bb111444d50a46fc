import { expect, onTestFinished, test, vi } from 'vitest';
import { parseConfig } from '../../src/config/load.js';
import { parseQuery, parseTime } from '../../src/search/query.js';

const NOW = Date.parse('2027-01-31T12:00:00Z');

test.each([
  ['2h', '2027-01-31T10:00:00Z'],
  ['7d', '2027-01-24T12:00:00Z'],
  ['1h30m', '2027-01-31T10:30:00Z'],
  ['5m ago', '2027-01-31T11:55:00Z'],
  ['now', '2027-01-31T12:00:00Z'],
  ['yesterday', '2027-01-30T00:00:00+09:00'],
  ['09:30', '2027-01-31T09:30:00+09:00'],
  ['2027-01-02', '2027-01-02T00:00:00+09:00'],
  ['2027-01-02T09:00', '2027-01-02T09:00:00+09:00'],
  ['2027-01-02 09:00:05', '2027-01-02T09:00:05+09:00'],
  ['2027-01-02T09:00Z', '2027-01-02T09:00:00Z'],
  ['2027-01-02T09:00:05.250-02:00', '2027-01-02T11:00:05.250Z'],
  ['1798880400', '2027-01-02T09:00:00Z'],
])('in Tokyo, %s is %s', (text, time) => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(parseTime(text, NOW)).toBe(Date.parse(time));
});

test.each(['', '5', '2y', '2027-02-30', '25:00', 'soon'])('%j is no time', (since) => {
  expect(() => parseQuery({ since })).toThrow(`--since '${since}': expected a duration`);
});

test('a capital M is not taken for minutes', () => {
  expect(() => parseQuery({ since: '1M' })).toThrow('minutes or months');
  expect(() =>
    parseConfig('queues: { all: { bindings: ["#"], retain: { for: 1M } } }', 'topiclog.yaml'),
  ).toThrow('minutes or months');
  expect(parseQuery({ since: '1MS' }, 5).since).toBe(4);
});

test('a reversed range is refused', () => {
  expect(() => parseQuery({ since: '1h', until: '2h' }, NOW)).toThrow(
    '--since (2027-01-31T11:00:00Z) must be before --until (2027-01-31T10:00:00Z)',
  );
});

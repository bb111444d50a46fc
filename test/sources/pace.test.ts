import { expect, test } from 'vitest';
import { Pace } from '../../src/sources/pace.js';

/** The pauses that a follower makes in a second of lines at this rate. */
function pausesAt(perSecond: number, pace = new Pace(), from = 1000) {
  const pauses = [1];
  for (let now = from; now < from + 1000; now = pace.readAt) {
    pace.count(Buffer.from('{}\n'.repeat(Math.ceil((pauses[pauses.length - 1] * perSecond) / 1000))));
    pace.caughtUp(now);
    pauses.push(pace.readAt - now);
  }
  return pauses;
}

test('a trickle is read in few batches, and a flood with short pauses', () => {
  expect(pausesAt(1000).length).toBeLessThan(40);
  expect(Math.max(...pausesAt(10_000))).toBeLessThan(8);
  expect(Math.max(...pausesAt(100_000))).toBe(1);
});

test('a silence ends the long pauses', () => {
  const pace = new Pace();
  expect(pausesAt(100, pace).at(-1)).toBeCloseTo(50);
  expect(pausesAt(100, pace, 5000)[1]).toBe(1);
});

import { expect, onTestFinished, test, vi } from 'vitest';
import { Incident } from '../../src/support/incident.js';

test('an incident lasts while it recurs, is over five minutes after, and then counts anew', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const incident = new Incident();
  incident.note(0, 'nothing');
  expect(incident.ongoing).toBeUndefined();
  for (const cause of ['first', 'second']) {
    incident.note(2, cause);
    vi.advanceTimersByTime(4 * 60_000);
  }
  expect(incident.ongoing).toEqual({ count: 4, cause: 'second' });
  vi.advanceTimersByTime(60_000);
  expect(incident.ongoing).toBeUndefined();
  incident.note(1, 'third');
  expect(incident.ongoing).toEqual({ count: 1, cause: 'third' });
});

// The three options as the manual words them, with no limits and no thought for speed.
import type { Random } from '../simulation/random.js';

export interface Entry {
  n: number;
  time: number;
  g: string;
}

/** In order of time: a window opens with its first record. */
export function limited(entries: Entry[], max: number, per: number) {
  const windows = new Map<string, { start: number; count: number }>();
  return entries.filter(({ g, time }) => {
    const last = windows.get(g);
    const window = last && time - last.start < per ? last : { start: time, count: 0 };
    windows.set(g, window);
    return ++window.count <= max;
  });
}

/** In any order. Gives each alert as its group, sample and first time, and the records that were in a cooldown. */
export function alerted(entries: Entry[], count: number, within: number, cooldown: number) {
  const groups = new Map<string, { times: number[]; fired: number[] }>();
  const alerts: [string, number, number][] = [];
  const summed: Entry[] = [];
  for (const entry of entries) {
    const { n, g, time } = entry;
    const group = groups.get(g) ?? { times: [], fired: [] };
    groups.set(g, group);
    if (group.fired.some((at) => Math.abs(time - at) < cooldown)) {
      summed.push(entry);
      continue;
    }
    const times = group.times;
    times.push(time);
    times.sort((a, b) => a - b);
    const start = times.findIndex((first, index) => times[index + count - 1] - first < within);
    if (start < 0) continue;
    const run = times.splice(start, count);
    alerts.push([g, n, run[0]]);
    group.fired.push(run[count - 1]);
  }
  return { alerts, summed };
}

/** Bursts and lulls in a few groups. Each stream has its own clock, and `jitter` puts it out of order. */
export function randomEntries(random: Random, count: number, starts: number[], jitter = 0): Entry[] {
  const clocks = [...starts];
  return Array.from({ length: count }, (_, n) => {
    const stream = random.between(0, clocks.length - 1);
    clocks[stream] += random.between(0, random.chance(0.05) ? 3000 : 60);
    return { n, time: clocks[stream] - random.between(0, jitter), g: random.pick(['a', 'a', 'b', 'c']) };
  });
}

import { Levels } from '../record/levels.js';
import type { Records } from '../record/records.js';
import type { Alert } from './index.js';

const LEVELS = new Levels({});

/** Alerts as a batch. Record i has `keys[i]`. */
export function alertRecords(alerts: readonly Alert[]): Records {
  let end = 0;
  return {
    bytes: Buffer.from(alerts.map(({ line }) => line).join('')),
    count: alerts.length,
    ends: Uint32Array.from(alerts, ({ line }) => (end += Buffer.byteLength(line))),
    keys: alerts.map(({ key }) => key),
    keyOf: Uint32Array.from(alerts.keys()),
    spans: new Uint32Array(0),
    levels: LEVELS,
  };
}

// An app that publishes through the library from 1,000 callers, each of which waits for its record's sync.
// With a `rate`, each also waits for its record's turn.
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from 'topiclog';
import { count, rate, records } from './records.js';

const LEVELS = { 20: 'debug', 30: 'info', 40: 'warn', 50: 'error' };
const keys = records.map(({ system, level, type }) => `${system}.${LEVELS[level]}.${type}`);
const pipeline = await open({ config: 'topiclog.yaml', drain: '60s' });

const began = performance.now();
let next = 0;
async function caller() {
  while (next < count) {
    const at = next % records.length;
    const dueInMs = (1000 * next++) / (rate ?? Infinity) - (performance.now() - began);
    if (dueInMs > 0) await sleep(dueInMs);
    await pipeline.publish(keys[at], records[at]);
  }
}
await Promise.all(Array.from({ length: 1000 }, caller));
await pipeline.close();

// An app that logs through winston to one file, and prints the CPU time that it used, in milliseconds.
import { setImmediate as nextTurn } from 'node:timers/promises';
import winston from 'winston';
import { count, records, setUp } from './records.js';

const PER_TURN = 100;
const LEVELS = { 20: 'debug', 30: 'info', 40: 'warn', 50: 'error' };

const transport =
  setUp === "winston's File"
    ? new winston.transports.File({ filename: 'all.log' })
    : new (await import('topiclog/winston')).TopiclogTransport({ drain: '60s', sync: setUp === 'topiclog' });
const log = winston.createLogger({
  level: 'debug',
  format: winston.format.combine(winston.format.timestamp(), winston.format.json()),
  defaultMeta: { service: 'shop' },
  transports: [transport],
});
const calls = records.map(({ level, time, msg, ...fields }) => [LEVELS[level], msg, fields]);

for (let n = 0; n < count; n++) {
  log.log(...calls[n % calls.length]);
  if (n % PER_TURN === 0) await nextTurn();
}
process.on('exit', () => {
  const { user, system } = process.cpuUsage();
  console.log((user + system) / 1000);
});

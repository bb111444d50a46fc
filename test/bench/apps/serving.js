// An app that logs at a steady rate until its stdin closes. It prints when its first line was logged.
import pino from 'pino';
import { count, rate, records, setUp } from './records.js';

const stream =
  setUp === 'topiclog'
    ? (await import('topiclog/pino')).destination({ config: 'topiclog.yaml' })
    : pino.destination({ dest: 'all.log', sync: true });
const log = pino({ level: 'debug', base: { pid: records[0].pid, hostname: records[0].hostname } }, stream);

let n = 0;
function logNext() {
  const { level, time, pid, hostname, msg, ...fields } = records[n++ % records.length];
  log[log.levels.labels[level]](fields, msg);
}

logNext();
const began = performance.now();
console.log(began);
const timer = setInterval(
  () => {
    while (n < Math.min(count, ((performance.now() - began) * rate) / 1000)) logNext();
    if (n === count) clearInterval(timer);
  },
  Math.max(2, 1000 / rate),
);
process.stdin.resume();

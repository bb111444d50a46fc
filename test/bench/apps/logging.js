// An app that logs through one of several pino set-ups, and notes in calls.ms how long its log calls took.
import { writeFileSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import pino from 'pino';
import { count, rate, records, setUp } from './records.js';
import { WANTS } from './route.js';

const PER_TURN = 100;
const ROUTE = fileURLToPath(new URL('route.js', import.meta.url));
const TOPICLOG = { config: 'topiclog.yaml', drain: '60s' };

/** pino tells such a stream of each record's level and fields, so nothing is parsed. */
function filtered(dest) {
  const file = pino.destination({ dest, sync: true });
  return {
    [Symbol.for('pino.metadata')]: true,
    write(line) {
      if (WANTS[dest](this.lastLevel, this.lastObj)) file.write(line);
    },
  };
}

const files = Object.keys(WANTS);
const topiclog = async (options) => (await import('topiclog/pino')).destination({ ...TOPICLOG, ...options });
const STREAMS = {
  'no output': () => ({ write() {} }),
  'plain pino': () => undefined,
  'pino, sync: true': () => pino.destination({ dest: 1, sync: true }),
  'one sync file': () => pino.destination({ dest: 'all.log', sync: true }),
  'multistream to sync files': () =>
    pino.multistream(files.map((file) => ({ level: 'debug', stream: filtered(file) }))),
  'a purpose-written transport': () => pino.transport({ target: ROUTE }),
  'targets with pipelines': () =>
    pino.transport({
      targets: files.map((file) => ({
        level: 'debug',
        pipeline: [
          { target: ROUTE, options: { file } },
          { target: 'pino/file', options: { destination: file } },
        ],
      })),
    }),
  topiclog: () => topiclog(),
  'topiclog, sync: false': () => topiclog({ sync: false }),
  'topiclog as a transport': () => pino.transport({ target: 'topiclog/pino', options: TOPICLOG }),
};

const stream = await STREAMS[setUp]();
const log = pino({ level: 'debug', base: { pid: records[0].pid, hostname: records[0].hostname } }, stream);
const calls = records.map(({ level, time, pid, hostname, msg, ...fields }) => ({
  method: log.levels.labels[level],
  fields,
  msg,
}));

let callsMs = 0;
for (let [n, began] = [0, performance.now()]; n < count; ) {
  const turnBegan = performance.now();
  for (const end = Math.min(count, n + PER_TURN); n < end; n++) {
    const { method, fields, msg } = calls[n % calls.length];
    log[method](fields, msg);
  }
  callsMs += performance.now() - turnBegan;
  await (rate ? sleep(Math.max(0, began + (n * 1000) / rate - performance.now())) : nextTurn());
}
writeFileSync('calls.ms', String(callsMs));
// An app that logs at a steady rate is a server: it lives until its stdin closes.
if (rate) process.stdin.resume();

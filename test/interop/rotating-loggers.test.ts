// The real daemon follows the files that winston, pino-roll and Python's logging write and rotate.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { linesOf, ROOT, runCli, scratch, startDaemon, startProcess, until } from '../support/index.js';

const BATCH = 150;

/** Each program logs one batch, from the number that it reads, and then prints a line. */
const inNode = (setup: string) => [
  process.execPath,
  '--input-type=module',
  '--eval',
  `import { createInterface } from 'node:readline';
  import { setTimeout as sleep } from 'node:timers/promises';
  const dir = process.env.LOGS;
  ${setup}
  for await (const from of createInterface({ input: process.stdin })) {
    for (let n = Number(from); n < Number(from) + ${BATCH}; n++) {
      logger.info({ n, message: 'x'.repeat(60) });
      await sleep(4);
    }
    await sleep(300);
    console.log('done');
  }`,
];

const winston = (options: object) =>
  inNode(`import winston from 'winston';
  const file = new winston.transports.File({ filename: dir + '/app.log', maxsize: 4000, maxFiles: 50, ...${JSON.stringify(options)} });
  const logger = winston.createLogger({ transports: [file] });`);

const pinoRoll = (options: object) =>
  inNode(`import pino from 'pino';
  import roll from 'pino-roll';
  const logger = pino(await roll({ file: dir + '/app.log', size: '5k', ...${JSON.stringify(options)} }));`);

const python = (handler: string, pauseSeconds: number) => [
  'python3',
  '-uc',
  `import logging, os, sys, time
from logging.handlers import *
path = os.environ['LOGS'] + '/app.log'
logging.basicConfig(handlers=[${handler}], format='%(message)s', level=logging.INFO)
for start in sys.stdin:
    for n in range(int(start), int(start) + ${BATCH}):
        logging.info('{"n":%d,"message":"%s"}', n, 'x' * 60)
        time.sleep(${pauseSeconds})
    print('done')`,
];

describe.each([
  ['winston with tailable', 'app.log', winston({ tailable: true })],
  ['winston with tailable', '*.log', winston({ tailable: true })],
  ['winston with tailable and zippedArchive', 'app.log', winston({ tailable: true, zippedArchive: true })],
  ['winston', 'app*.log', winston({})],
  ['winston with zippedArchive', 'app*.log', winston({ zippedArchive: true })],
  ['pino-roll', 'app.*.log', pinoRoll({})],
  [
    'pino-roll with dates',
    'current.log',
    pinoRoll({ symlink: true, frequency: 'daily', dateFormat: 'yyyy-MM-dd' }),
  ],
  [
    'RotatingFileHandler',
    'app.log',
    python('RotatingFileHandler(path, maxBytes=4000, backupCount=50)', 0.002),
  ],
  ['TimedRotatingFileHandler', 'app.log', python("TimedRotatingFileHandler(path, when='S')", 0.016)],
])('%s, read as %s', (_, glob, [command, ...args]) => {
  test('gives every line once and in order, while following and after a kill', async () => {
    const cwd = scratch({
      'in/.keep': '',
      'topiclog.yaml': `
sources: { app: { type: file, paths: ["in/${glob}"] } }
queues: { all: { bindings: ["#"], sinks: { file: { type: disk, path: out.log } } } }
`,
    });
    const daemon = await startDaemon({ cwd });
    const app = startProcess(command, args, { cwd: ROOT, env: { LOGS: join(cwd, 'in') }, input: true });
    const log = async (batch: number) => {
      app.child.stdin?.write(`${batch * BATCH}\n`);
      await until(() => expect(app.output.stdout, app.output.stderr).toBe('done\n'.repeat(batch + 1)));
    };
    const arrived = () => linesOf(cwd, 'out.log').map((line) => JSON.parse(line).n);

    await log(0);
    await until(() => arrived().length >= BATCH);
    await daemon.stop('SIGKILL');
    const before = readdirSync(join(cwd, 'in')).length;
    await log(1);
    expect(readdirSync(join(cwd, 'in')).length - before, 'rotations during the stop').toBeGreaterThan(1);
    await startDaemon({ cwd });
    await log(2);

    await until(() => expect(arrived()).toEqual(Array.from({ length: 3 * BATCH }, (_, n) => n)));
    const { sources } = JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
    expect(sources.app).toMatchObject({ gaps: 0, lastGap: null });
  });
});

// Folders in which a script can import this build of topiclog, as an app that has installed it would.
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { linesOf, ROOT, runCli, scratch, startProcess } from './index.js';

/** Everything goes to out.log, with its key. */
export const TO_FILE = `
spool: { dir: spool }
queues:
  all: { bindings: ["#"], sinks: { file: { type: disk, path: out.log, includeKey: true } } }
`;

export function appFolder(files: Record<string, string> = {}) {
  const cwd = scratch({ 'topiclog.yaml': TO_FILE, ...files });
  mkdirSync(join(cwd, 'node_modules'), { recursive: true });
  symlinkSync(ROOT, join(cwd, 'node_modules/topiclog'));
  for (const name of ['pino', 'fastify', 'winston'])
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  let scripts = 0;
  const start = (code: string, { args = [] as string[], ending = 'mjs' } = {}) => {
    const name = `app-${scripts++}.${ending}`;
    writeFileSync(join(cwd, name), code);
    return startProcess(process.execPath, [...args, name], { cwd, input: true });
  };
  return {
    cwd,
    start,
    run: (...args: Parameters<typeof start>) => start(...args).exited,
    cli: (...args: string[]) => runCli(args, { cwd }),
    status: async () => JSON.parse((await runCli(['status', '--json'], { cwd })).stdout),
    records: (file = 'out.log') => linesOf(cwd, file).map((line) => JSON.parse(line)),
    inboxes: () => readdirSync(join(cwd, 'spool/inbox')),
  };
}

/** The start of a script that has a `log` on a `stream`. */
export const withDestination = (options = {}, pinoOptions = '{}') => `
import pino from 'pino';
import { destination } from 'topiclog/pino';
const stream = destination(${JSON.stringify(options)});
const log = pino(${pinoOptions}, stream);
`;

export const withTransport = (options = {}, pinoOptions = '{}') => `
import pino from 'pino';
const log = pino({ ...${pinoOptions}, transport: { target: 'topiclog/pino', options: ${JSON.stringify(options)} } });
`;

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

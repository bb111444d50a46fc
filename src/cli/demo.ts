// Two pino loggers pipe records into a real `topiclog run`. The table at the end is read from its outputs.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { type Level, pino } from 'pino';
import { parseDocument } from 'yaml';
import { formatCount } from '../support/units.js';
import { sleep } from '../support/wait.js';
import { DEFAULT_FILE, starterText } from './config-file.js';
import { print, table, write } from './output.js';

const PAUSE_MS = 150;

const SENDERS: Record<string, [level: Level, message: string, fields?: object][]> = {
  core: [
    ['info', 'service started', { port: 8080 }],
    ['debug', 'cache warmed', { entries: 1200 }],
    ['info', 'request served', { path: '/cart', ms: 12 }],
    ['warn', 'slow query', { ms: 870 }],
    ['error', 'database unreachable', { type: 'important', attempt: 1 }],
    ['info', 'database is back', { type: 'important' }],
  ],
  biz: [
    ['info', 'order placed', { order: 1041, total: 59.9 }],
    ['debug', 'stock checked', { order: 1041 }],
    ['info', 'payment received', { type: 'important', order: 1041 }],
    ['warn', 'stock is low', { item: 'kettle' }],
    ['error', 'card declined', { order: 1042 }],
    ['info', 'order shipped', { order: 1041 }],
  ],
};
const KEY = /\b(?:core|biz)\.[a-z]+\.[a-z]+/g;

/** The starter config with a collector added, with `keep` retaining its records, and with each record's key shown in every output. */
function demoConfig(url: string): string {
  const config = parseDocument(starterText());
  config.setIn(['queues', 'keep', 'sinks', 'collector'], { type: 'http', url, includeKey: true });
  config.setIn(['queues', 'keep', 'sinks', 'file', 'includeKey'], true);
  config.setIn(['queues', 'rest', 'sinks', 'file', 'includeKey'], true);
  config.setIn(['queues', 'print', 'sinks', 'screen', 'format'], 'pretty');
  config.setIn(['queues', 'keep', 'retain'], { for: '7d', size: '2GiB' });
  // A dozen records need no reserve, and the temporary folder may be small.
  config.set('spool', { minFree: 0 });
  return String(config);
}

async function send(system: string, pipe: Writable, signal: AbortSignal): Promise<void> {
  const log = pino({ level: 'debug', base: { system } }, pipe);
  for (const [level, message, fields = {}] of SENDERS[system]) {
    await sleep(PAUSE_MS * (0.5 + Math.random()), signal);
    if (!signal.aborted) log[level](fields, message);
  }
}

/** Runs the senders through the config in `dir`, shows its console as it goes, and returns what that showed. */
async function runPipeline(dir: string): Promise<string> {
  const child = spawn(process.execPath, [process.argv[1], 'run', '-c', DEFAULT_FILE, '-'], {
    cwd: dir,
    env: childEnv(),
  });
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (lines: string) => {
    screen += lines;
    write(lines);
  });
  const messages = text(child.stderr);
  const closed = once(child, 'close');
  // If it ends early, its status and messages say why.
  child.stdin.on('error', () => {});

  const interrupted = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => interrupted.abort());
  await Promise.all(Object.keys(SENDERS).map((system) => send(system, child.stdin, interrupted.signal)));
  child.stdin.end();
  const [status] = await closed;
  if (status !== 0 && !interrupted.signal.aborted)
    throw new Error(`the demo's pipeline failed: ${await messages}`);
  return screen;
}

/** The environment of a command whose output the demo passes on. */
const childEnv = (): NodeJS.ProcessEnv => ({
  ...(process.stdout.isTTY && !process.env.NO_COLOR && { FORCE_COLOR: '1' }),
  ...process.env,
});

function showSearch(dir: string): void {
  const pattern = '*.error.*';
  print('The queue keep also retains its records, so they can be searched after delivery:', '');
  print(`  $ topiclog search '${pattern}' --since 1h`);
  const args = [process.argv[1], 'search', '-c', DEFAULT_FILE, pattern, '--since', '1h'];
  const found = execFileSync(process.execPath, args, {
    cwd: dir,
    env: childEnv(),
    encoding: 'utf8',
    stdio: 'pipe',
  });
  write(`${found.replace(/^(?=.)/gm, '  ')}\n`);
}

function whereKeysWent(outputs: Record<string, string>): string[] {
  const found = Object.values(outputs).map((output): string[] => output.match(KEY) ?? []);
  const rows = [...new Set(found.flat())]
    .sort()
    .map((key) => [key, ...found.map((keys) => String(keys.filter((each) => each === key).length || '-'))]);
  return table([['key', ...Object.keys(outputs)], ...rows], [1, 2, 3, 4]);
}

export async function demo({ keep }: { keep?: boolean }): Promise<void> {
  const dir = mkdtempSync(join(tmpdir(), 'topiclog-demo-'));
  if (!keep) process.once('exit', () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  let collected = '';
  const collector = createServer(async (request, response) => {
    const body = await text(request).catch(() => '');
    collected += body;
    response.end();
  });
  await once(collector.listen(0, '127.0.0.1').unref(), 'listening');
  const config = demoConfig(`http://127.0.0.1:${(collector.address() as AddressInfo).port}/logs`);
  writeFileSync(join(dir, DEFAULT_FILE), config);

  const { queues } = parseDocument(config).toJS() as {
    queues: Record<string, { bindings?: string[]; sinks: object }>;
  };
  const routes = Object.entries(queues).map(([name, { bindings, sinks }]) => [
    `  ${name}`,
    bindings?.join('  ') ?? '(what nothing else matches)',
    `-> ${Object.values(sinks)
      .map((sink) => sink.path ?? sink.url ?? sink.type)
      .join(', ')}`,
  ]);
  const total = formatCount(Object.values(SENDERS).flat().length, 'record');
  print(`Two senders, core and biz, log ${total}. Their keys, system.level.type, choose their queues:`, '');
  print(...table(routes), '', 'The console sink, live:', '');
  const screen = await runPipeline(dir);

  const written = (file: string): string =>
    existsSync(join(dir, file)) ? readFileSync(join(dir, file), 'utf8') : '';
  const counts = whereKeysWent({
    'logs/keep.log': written('logs/keep.log'),
    collector: collected,
    console: stripVTControlCharacters(screen),
    'logs/rest.log': written('logs/rest.log'),
  });
  print('', 'Where each key went, counted in the outputs:', '', ...counts.map((line) => `  ${line}`), '');
  showSearch(dir);
  if (keep) print(`The config and the files are in ${dir}`);
  const command = process.env.npm_package_name === 'topiclog' ? 'npx topiclog' : 'topiclog';
  print(`Now route a log of your own: ${command} run --once your.log`);
}

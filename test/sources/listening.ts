// A listener under test: inside the real daemon, or alone with a pipeline that the test can stall.

import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type * as z from 'zod';
import { DescriptorBudget } from '../../src/sources/budgets/descriptors.js';
import { MemoryBudget } from '../../src/sources/budgets/memory.js';
import { SourceHealth } from '../../src/sources/health.js';
import type { SourceContext, SourceFactory } from '../../src/sources/source.js';
import { Notifier } from '../../src/support/wait.js';
import { linesOf, recordingReporter, scratch, startDaemon, until } from '../support/index.js';

export const portIn = (messages: string) => Number(/listens on \w+:\/\/\S+:(\d+)/.exec(messages)?.[1]);

/** A config that writes what `source` takes to out.log, and the same with keys to keyed.log. */
export function configFor(source: object, more = {}) {
  const sinks = {
    plain: { type: 'disk', path: 'out.log' },
    keyed: { type: 'disk', path: 'keyed.log', includeKey: true },
  };
  return JSON.stringify({ sources: { in: source }, queues: { all: { bindings: ['#'], sinks } }, ...more });
}

export async function daemonWith(source: object, cwd = scratch(), more = {}) {
  writeFileSync(join(cwd, 'topiclog.yaml'), configFor({ listen: 0, ...source }, more));
  const daemon = await startDaemon({ cwd });
  const atLeast = async (count: number, file: string) => {
    await until(() => linesOf(cwd, file).length >= count);
    return linesOf(cwd, file);
  };
  const records = async (count: number) =>
    (await atLeast(count, 'keyed.log')).map((line) => JSON.parse(line));
  return {
    ...daemon,
    cwd,
    port: portIn(daemon.output.stderr),
    lines: (count: number) => atLeast(count, 'out.log'),
    records,
    keys: async (count: number) => (await records(count)).map(({ logKey }) => logKey),
  };
}

export async function sourceAlone<Options>(
  start: SourceFactory<Options>,
  schema: z.ZodType<Options>,
  input: object,
) {
  const { messages, report } = recordingReporter();
  const changed = new Notifier();
  // A busy pipeline has room, but takes no input for the moment.
  const state = { full: false, busy: false, syncing: true, stopping: false };
  const blocks: Buffer[] = [];
  let waits = 0;
  const context: SourceContext = {
    name: 'in',
    baseDir: '.',
    report,
    once: false,
    checkpoints: new Map(),
    health: new SourceHealth(),
    formerCheckpoints: new Map(),
    isOwnOutput: () => false,
    descriptors: new DescriptorBudget(() => Infinity),
    memory: new MemoryBudget(() => state.full),
    get full() {
      return state.full;
    },
    ready() {
      waits++;
      return changed.until(() => !(state.full || state.busy) || state.stopping);
    },
    accept({ bytes }) {
      blocks.push(Buffer.from(bytes));
      return changed.until(() => state.syncing);
    },
  };
  const source = await start(schema.parse({ listen: 0, ...input }), context);
  const set = (change: Partial<typeof state>) => {
    Object.assign(state, change);
    changed.notify();
  };
  let stopped: Promise<void> | undefined;
  const stop = () => {
    set({ stopping: true });
    stopped ??= source.stop();
    return stopped;
  };
  onTestFinished(stop);
  return {
    port: portIn(messages.join('\n')),
    messages,
    set,
    stop,
    waits: () => waits,
    size: () => blocks.reduce((sum, { length }) => sum + length, 0),
    lines: () => Buffer.concat(blocks).toString().split('\n').slice(0, -1),
  };
}

export async function connectTo(port: number, allowHalfOpen = false) {
  const socket = connect({ port, host: '127.0.0.1', allowHalfOpen });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  return socket.on('error', () => {}).resume();
}

export const closed = (socket: Socket) => until(() => socket.destroyed);

/** Sends `data` on a connection of its own, and waits until the listener has read it all. It may still be gathering. */
export async function send(port: number, data: string | Buffer) {
  await closed((await connectTo(port)).end(data));
}

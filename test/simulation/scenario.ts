// What a seed decides before anything runs: the records, the config, and how unkind the disk is.
import { type Config, type ConfigInput, configSchema } from '../../src/config/schema.js';
import type { Faults } from './fake-disk.js';
import { Random } from './random.js';

export interface LogRecord {
  n: number;
  system: string;
  level: string;
  /** A remote sink will not take it until it is cured. */
  poison: boolean;
  time?: number;
  /** The JSON, without a newline. */
  line: string;
}

/** Which records each queue is owed, worked out without the exchange. */
export const QUEUES: Record<string, { bindings: string[]; takes(record: LogRecord): boolean }> = {
  plain: {
    bindings: ['core.#', '*.error.*'],
    takes: ({ system, level }) => system === 'core' || level === 'error',
  },
  rotated: { bindings: ['*.info.*'], takes: ({ level }) => level === 'info' },
  remote: { bindings: ['*.error.*'], takes: ({ level }) => level === 'error' },
  team: { bindings: ['biz.#', 'auth.#'], takes: ({ system }) => system === 'biz' || system === 'auth' },
  lossy: { bindings: ['biz.#', 'mail.#'], takes: ({ system }) => system === 'biz' || system === 'mail' },
};

/** The same for the queues that only retain. */
export const RETAINING: typeof QUEUES = {
  history: { bindings: ['#'], takes: () => true },
  mail: { bindings: ['mail.#'], takes: ({ system }) => system === 'mail' },
};

export const PLAIN_PATH = '/logs/plain/file.log';

export interface Scenario {
  records: LogRecord[];
  config: Config;
  faults: Faults;
  retains?: boolean;
  /** In place of the storm, bytes change in a stored segment. */
  damage: boolean;
  /** How many characters each record's checkpoint has. Large ones fill the state files, which then get new bases. */
  checkpointLength: number;
  /** Whether an outside tool moves the plain file, or appends to it while the process is down. */
  meddling: 'none' | 'move' | 'append';
}

type QueueInput = ConfigInput['queues'][string];

function makeRecord(random: Random, n: number): LogRecord {
  const system = random.pick(['core', 'core', 'biz', 'auth', 'mail']);
  const level = random.chance(0.06) ? 'error' : random.pick(['info', 'info', 'debug']);
  const msg = 'é'.repeat(random.between(0, random.chance(0.03) ? 300 : 40));
  const poison = random.chance(level === 'error' ? 0.3 : 0.03);
  return { n, system, level, poison, line: JSON.stringify({ n, system, level, msg }) };
}

function makeQueues(random: Random): Record<string, Omit<QueueInput, 'bindings'>> {
  const retry = { min: '20ms', max: '500ms' };
  const disk = (path: string) => ({ type: 'disk', path, retry }) as const;
  // The simulation opens this type itself.
  const remote = { type: 'module', module: 'remote', retry } as const;
  const size = random.pick([200, 500, 1500]);
  const gzip = random.chance(0.7);
  const rotated = random.pick([
    { ...disk('/logs/rotated/file.log'), rotate: { size, gzip } },
    { ...disk('/logs/rotated/file.log'), rotate: { size, gzip, keepFiles: 2 } },
    { ...disk('/logs/rotated/file.log'), rotate: { every: '1s', gzip } },
    { ...disk('/logs/rotated/{system}/file.log'), maxFiles: 2 },
    { ...disk('/logs/rotated/{system}-{date}.log'), maxFiles: 3, rotate: { size, gzip } },
  ]);
  const limit = random.pick([
    { ttl: '300ms' },
    { maxSize: 600, overflow: 'drop-oldest' },
    { maxSize: 600, overflow: 'drop-newest' },
    { maxSize: 600, overflow: 'block' },
    { sample: { rate: 0.5, by: 'n' } },
  ] as const);
  const members = [
    ['file', disk('/logs/team/file.log')],
    ['remote', remote],
  ] as const;
  return {
    plain: { sinks: { file: disk(PLAIN_PATH) } },
    rotated: { sinks: { file: rotated } },
    remote: { sinks: { remote } },
    team: {
      delivery: random.pick(['shared', 'failover'] as const),
      sinks: Object.fromEntries(random.chance(0.5) ? members : members.toReversed()),
    },
    lossy: { ...limit, sinks: random.chance(0.5) ? { remote } : { file: disk('/logs/lossy/file.log') } },
  };
}

const KEPT_CHECKPOINTS = 8;

/** What reading the records from `from` up to `to` changes: each has a checkpoint, until later ones delete it. */
export function checkpointsAfter({ checkpointLength }: Scenario, from: number, to: number) {
  const checkpoints: Record<string, unknown> = { position: to };
  for (let n = Math.max(0, from - KEPT_CHECKPOINTS); n < to; n++) {
    if (n < to - KEPT_CHECKPOINTS) checkpoints[n] = null;
    else if (n >= from) checkpoints[n] = 'x'.repeat(checkpointLength);
  }
  return checkpoints;
}

/** Gives some scenarios queues that retain, and their records times in no order. */
export function withRetention(scenario: Scenario, seed: number): Scenario {
  // Numbers of its own, so that the other seeds stay as they are.
  const random = new Random(seed + 1e9);
  if (scenario.damage || random.chance(0.6)) return scenario;
  const queues = random.pick([['history'], ['mail'], ['history', 'mail']]).map((name) => {
    const retain = random.pick([{ for: '700ms' }, { for: '7d' }, { size: 900 }, { for: '2s', size: 4000 }]);
    return [name, { bindings: RETAINING[name].bindings, retain }];
  });
  const retaining = configSchema.parse({ queues: Object.fromEntries(queues) }).queues;
  const records = scenario.records.map((record) => {
    const time = random.chance(0.8) ? Date.UTC(random.between(2020, 2040), 0) : undefined;
    return { ...record, time, line: JSON.stringify({ ...JSON.parse(record.line), time }) };
  });
  const config = { ...scenario.config, queues: { ...scenario.config.queues, ...retaining } };
  return { ...scenario, records, config, retains: true };
}

export function makeScenario(random: Random): Scenario {
  const damage = random.chance(0.03);
  const queues = Object.entries(makeQueues(random))
    .filter(([name]) => name === 'plain' || (!damage && random.chance(0.5)))
    .map(([name, queue]) => [name, { ...queue, bindings: QUEUES[name].bindings }]);
  const spool = {
    dir: '/data/spool',
    maxSize: damage ? 200_000 : random.pick([6_000, 16_000, 64_000]),
    minFree: 1000,
  };
  const parsed = configSchema.parse({ spool, queues: Object.fromEntries(queues) });
  return {
    records: Array.from({ length: random.between(60, 160) }, (_, n) => makeRecord(random, n)),
    config: {
      ...parsed,
      spool: { ...parsed.spool, ...spool },
      file: undefined,
      baseDir: '/',
      fingerprint: '',
    },
    faults: {
      crash: random.pick([0.002, 0.01, 0.02]),
      error: random.pick([0, 0, 0.01]),
      syncError: random.pick([0, 0.02, 0.15]),
      short: random.pick([0, 0.2]),
      stall: random.pick([0, 0.02, 0.1]),
    },
    damage,
    checkpointLength: spool.maxSize > 16_000 ? random.pick([1, 400]) : 1,
    meddling: random.pick(['none', 'move', 'append'] as const),
  };
}

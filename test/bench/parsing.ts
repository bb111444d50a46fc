// The web job: parse nginx's access lines, drop the health checks, remove `user`, add `env`, and write JSON.
import { join } from 'node:path';
import { type Contender, compare, figure, launch, sized, wanted, writeConfig } from './harness.js';
import { ALL, diskQueue, type Entry, EPOCH, fileSource, type Input, topiclogOn, writeInput } from './job.js';
import { hasFluentBit, tailInput } from './peers.js';
import { outputsComplete, verifyOutputs } from './verify.js';

const PATTERN = String.raw`^(?<client>\S+) \S+ (?<user>\S+) \[(?<time>[^\]]+)\] "(?<method>\S+) (?<path>\S+) (?<protocol>[^"]+)" (?<status>\d+) (?<bytes>\d+) "(?<referer>[^"]*)" "(?<agent>[^"]*)"$`;
const STEPS = [{ drop: { path: { prefix: '/health' } } }, { remove: ['user'] }, { set: { env: 'prod' } }];
const AGENTS = [
  'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36',
  'Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148',
  'Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0',
];
const STATUSES: Record<number, [number, string]> = {
  20: [304, 'info'],
  30: [200, 'info'],
  40: [404, 'warn'],
  50: [502, 'error'],
};

const isHealthCheck = ({ type }: Entry) => type === 'important';

/** 300 requests a second. */
function requestOf(entry: Entry) {
  const { n, system } = entry;
  const hash = Math.imul(n, 0x9e3779b1) >>> 8;
  const time = (Math.floor(EPOCH / 1000) + Math.floor(n / 300)) * 1000;
  const [, day, month, year, clock] = new Date(time).toUTCString().split(' ');
  const [status, level] = STATUSES[entry.level];
  return {
    time,
    stamp: `${day}/${month}/${year}:${clock} +0000`,
    level,
    client: `198.51.${hash % 256}.${hash % 251}`,
    user: hash % 5 === 0 ? `user${hash % 999}` : '-',
    path: isHealthCheck(entry) ? '/health' : `/api/${system}/items/${n}?page=${hash % 40}`,
    status,
    bytes: hash % 90_000,
    referer: hash % 7 === 0 ? '-' : `https://shop.example.net/${system}`,
    agent: AGENTS[hash % 3],
  };
}

type Request = ReturnType<typeof requestOf>;

function accessLine({ client, user, stamp, path, status, bytes, referer, agent }: Request) {
  return `${client} - ${user} [${stamp}] "GET ${path} HTTP/1.1" ${status} ${bytes} "${referer}" "${agent}"`;
}

/** `head` is the fields before the method. */
const recordOf = (head: string, { path, status, bytes, referer, agent }: Request, keepsDash = true) =>
  `{${head},"method":"GET","path":"${path}","protocol":"HTTP/1.1","status":${status},"bytes":${bytes},${keepsDash || referer !== '-' ? `"referer":"${referer}",` : ''}"agent":"${agent}","env":"prod"}`;

/** The same lines each time, with what one contender must make of them. */
function inputFor(record: (request: Request) => string) {
  let request: Request;
  const shape = (entry: Entry) => {
    request = requestOf(entry);
    return accessLine(request);
  };
  return writeInput(
    sized(1_000_000),
    shape,
    (entry) => (isHealthCheck(entry) ? [] : [ALL]),
    () => record(request),
  );
}

const topiclogWith = (name: string, format: unknown, input: Input) =>
  topiclogOn(input, name, {
    sources: fileSource(input, { format, steps: STEPS }),
    queues: { all: diskQueue(ALL, ['#']) },
  });

/** In memory, syncing nothing. It does not exit, so it is timed until its output is complete. */
const fluentBitOn = (input: Input): Contender => ({
  name: 'fluent-bit',
  async run(dir) {
    const time = { time_key: 'time', time_format: '%d/%b/%Y:%H:%M:%S %z', time_keep: true };
    const logs = [
      { name: 'grep', exclude: 'path ^/health' },
      { name: 'modify', remove: 'user', add: 'env prod' },
    ];
    const config = {
      service: { flush: 0.2, grace: 1, log_level: 'warn', http_server: 'off' },
      parsers: [
        { name: 'access', format: 'regex', regex: PATTERN, ...time, types: 'status:integer bytes:integer' },
      ],
      pipeline: {
        inputs: [{ ...tailInput(input.path), parser: 'access', processors: { logs } }],
        outputs: [{ name: 'file', path: dir, file: ALL, format: 'plain', match: 'in' }],
      },
    };
    writeConfig(dir, config, 'fluent-bit.yaml');
    const running = launch('fluent-bit', ['-c', join(dir, 'fluent-bit.yaml')], dir);
    await running.until(() => outputsComplete(dir, input));
    const measured = running.measure();
    await running.stop('SIGKILL');
    verifyOutputs(dir, input);
    return measured;
  },
});

export default async function () {
  if (!wanted('the web job')) return;
  const preset = inputFor((r) =>
    recordOf(`"time":${r.time},"level":"${r.level}","client":"${r.client}"`, r, false),
  );
  const pattern = inputFor((r) => recordOf(`"time":${r.time},"client":"${r.client}"`, r));
  const results = await compare('the web job', { ...preset, rounds: 3 }, [
    topiclogWith('format: nginx', 'nginx', preset),
    topiclogWith('a pattern', { pattern: PATTERN, types: { status: 'number', bytes: 'number' } }, pattern),
    ...(hasFluentBit
      ? [fluentBitOn(inputFor((r) => recordOf(`"client":"${r.client}","time":"${r.stamp}"`, r)))]
      : []),
  ]);
  for (const [name, atLeast] of Object.entries({ 'format: nginx': 4, 'a pattern': 3 })) {
    const { rate, peakMiB = 0 } = results[name];
    if (hasFluentBit)
      figure(`the web job with ${name}, times Fluent Bit`, rate / results['fluent-bit'].rate, { atLeast });
    figure(`the web job with ${name}, peak MiB`, peakMiB, { atMost: 150 });
  }
}

// The routing job against the peers, on several shapes of record.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { BIN, compare, figure, type Result, scaled, settings, wanted } from './harness.js';
import {
  againstRoutingJob,
  diskQueue,
  type Entry,
  EPOCH,
  entries,
  pinoShape,
  repeated,
  routingQueues,
  type Shape,
  standard,
  standardInput,
  topiclogOn,
  verifyOutputs,
  writeInput,
} from './job.js';
import { peersOn } from './peers.js';

const LONG_JOB = '10 million records';

const small: Shape = ({ n, level, system, type, text }) =>
  JSON.stringify({ level, time: EPOCH + n, system, type, msg: text(26) });

const pinoHttp = pinoShape(17, ({ n, random }) => ({
  req: {
    id: n,
    method: random() < 0.8 ? 'GET' : 'POST',
    url: `/api/v2/orders/${Math.floor(random() * 1e5)}?expand=items`,
    query: { expand: 'items' },
    params: {},
    headers: {
      host: 'shop.example.net',
      'user-agent': 'Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101',
      accept: 'application/json',
      'accept-encoding': 'gzip, br',
    },
    remoteAddress: '::ffff:192.0.2.17',
    remotePort: 30_000 + Math.floor(random() * 30_000),
  },
  res: {
    statusCode: random() < 0.95 ? 200 : 404,
    headers: { 'content-type': 'application/json; charset=utf-8', etag: `W/"${n.toString(16)}"` },
  },
}));

/** How many times as fast as each peer topiclog is to be. */
interface Targets {
  rsyslog?: number;
  fluentBit?: number;
}

function ratios(
  { topiclog, rsyslog, 'fluent-bit': fluentBit }: Record<string, Result>,
  job: string,
  targets: Targets = {},
) {
  const against = (name: string, peer: Result | undefined, atLeast: number | undefined) =>
    peer && figure(`${job}, times ${name}`, topiclog.rate / peer.rate, atLeast ? { atLeast } : undefined);
  against('rsyslog', rsyslog, targets.rsyslog);
  against('Fluent Bit', fluentBit, targets.fluentBit);
  figure(`${job}, peak MiB`, topiclog.peakMiB ?? 0, { atMost: 150 });
}

/** Records of `count` systems, each with its own queue and file. */
export function manyQueues(count: number, records: number) {
  const systems = Array.from({ length: count }, (_, index) => `svc${index}`);
  const systemOf = ({ n }: Entry) => systems[(Math.imul(n, 0x9e3779b1) >>> 8) % count];
  const input = writeInput(
    scaled(records),
    (entry) => standard({ ...entry, system: systemOf(entry) }),
    (entry) => [`${systemOf(entry)}.log`],
  );
  const queues = Object.fromEntries(
    systems.map((system) => [system, diskQueue(`${system}.log`, [`${system}.#`])]),
  );
  return { input, queues, systems };
}

const withHistory = (bindings: string[], retain: object) => ({
  ...routingQueues(),
  history: { bindings, retain },
});

/** The routing job on `queues`, of which `queue` retains the records that `takes` holds for. */
const retaining =
  (queues: object, takes: (entry: Entry) => boolean, queue = 'history') =>
  (name: string) => {
    const input = standardInput();
    let expected = 0;
    for (const entry of entries(input.records)) {
      standard(entry); // It draws from the same random numbers as the entries.
      expected += Number(takes(entry));
    }
    return topiclogOn(input, name, { queues }, (dir) => {
      verifyOutputs(dir, input);
      const status = execFileSync(process.execPath, [BIN, 'status', '--json'], {
        cwd: dir,
        encoding: 'utf8',
      });
      const { records, letGo } = JSON.parse(status).retained[queue];
      assert.equal(records + letGo.size, expected, 'records that were to be retained are missing');
    });
  };

export default async function routing() {
  const shapes: [string, number, Shape, Targets][] = [
    ['the routing job', 1_000_000, standard, { rsyslog: 3, fluentBit: 2 }],
    ['nested pino-http records', 400_000, pinoHttp, { fluentBit: 2 }],
    ['100-byte records', 2_000_000, small, {}],
    ['4 KiB records', 60_000, pinoShape(3900), { fluentBit: 1 }],
  ];
  for (const [title, records, shape, targets] of shapes.filter(([title]) => wanted(title))) {
    const main = shape === standard;
    const input = main ? standardInput(records) : writeInput(scaled(records), shape);
    const job = { ...input, rounds: main ? undefined : 3 };
    const [rsyslog, ...others] = peersOn(input);
    const contenders = [topiclogOn(input), { ...rsyslog, rounds: main ? undefined : 1 }, ...others];
    ratios(await compare(title, job, contenders), title, targets);
  }

  await againstRoutingJob(
    'retaining',
    {
      'on its own queues': retaining(
        routingQueues({ retain: { for: '7d' } }),
        ({ level }) => level === 30,
        'q2',
      ),
      'every record': retaining(withHistory(['#'], { for: '7d', size: '2GiB' }), () => true),
      'every record, at its size': retaining(withHistory(['#'], { size: '32MiB' }), () => true),
      '1% of the records': retaining(
        withHistory(['core.error.*'], { for: '7d' }),
        ({ system, level }) => system === 'core' && level === 50,
      ),
    },
    () => 0.9,
    // Its target is closer to the job than single runs are to each other.
    { rounds: settings.rounds },
  );

  // `--records` has given every input its size already.
  if (wanted(LONG_JOB) && !settings.records) {
    const input = repeated(standardInput(), 10);
    const [, ...fluentBit] = peersOn(input);
    const results = await compare(LONG_JOB, { ...input, rounds: 1 }, [topiclogOn(input), ...fluentBit]);
    ratios(results, LONG_JOB, { fluentBit: 3 });
  }

  if (!wanted('200 queues')) return;
  const { input, queues, systems } = manyQueues(200, 1_000_000);
  const rules = Object.fromEntries(systems.map((system) => [`${system}.log`, [`"system":"${system}"`]]));
  // Fluent Bit would take minutes: each of its 200 outputs reads every record. rsyslog is slow too.
  const contenders = [topiclogOn(input, 'topiclog', { queues }), { ...peersOn(input, rules)[0], rounds: 1 }];
  ratios(await compare('200 queues', { ...input, rounds: 3 }, contenders), '200 queues');
}

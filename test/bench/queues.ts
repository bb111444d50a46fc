// The routing job with each queue option.
import { sized } from './harness.js';
import {
  againstRoutingJob,
  type Input,
  outputsOf,
  routingQueues,
  standard,
  standardInput,
  topiclogOn,
  writeInput,
} from './job.js';
import { filesOf, inAnyOrder, numbersIn, verifyOutputs } from './verify.js';

/** Every record passes, so that as much is written as without them. */
const WHERE = { hostname: 'web-01.example.net', ms: { gte: 0 } };
const SECRETS = ['hostname', 'requestId', 'userId'];
const SECRET_VALUES = new RegExp(`("(?:${SECRETS.join('|')})":)[^,]+`, 'g');
const TARGETS: Record<string, number> = { where: 0.8, 'redact at the top': 0.5, 'redact on queues': 0.5 };

/** Half of each output's records, to within five standard deviations, and no others. */
function verifyHalf(dir: string, { expected }: Input) {
  for (const [name, { records, numbers }] of expected) {
    const kept = numbersIn(filesOf(dir, name));
    let at = 0;
    for (const n of kept) {
      at = numbers.indexOf(n, at) + 1;
      if (at === 0) throw new Error(`${name} has record ${n} out of place`);
    }
    if (Math.abs(kept.length - records / 2) > 2.5 * Math.sqrt(records))
      throw new Error(`${name} has ${kept.length} of ${records} records`);
  }
}

const twoSinks = (queue: string) => ({
  first: { type: 'disk', path: `${queue}.log` },
  second: { type: 'disk', path: `${queue}.second.log` },
});

const withOptions =
  (options: object, verify: (dir: string, input: Input) => void = verifyOutputs, sinks?: typeof twoSinks) =>
  (name: string) => ({
    ...topiclogOn(standardInput(), name, { queues: routingQueues(options, sinks) }, verify),
    rounds: name in TARGETS ? undefined : 1,
  });

export default async function queues() {
  const redacting = (config: object) => (name: string) => {
    const redacted = writeInput(sized(1_000_000), standard, outputsOf, (line) =>
      line.replace(SECRET_VALUES, '$1"[Redacted]"'),
    );
    return topiclogOn(redacted, name, config);
  };
  const variants = {
    where: withOptions({ where: WHERE }),
    'redact at the top': redacting({ redact: SECRETS }),
    'redact on queues': redacting({ queues: routingQueues({ redact: SECRETS }) }),
    'sample half': withOptions({ sample: 0.5 }, verifyHalf),
    'sample half by a field': withOptions({ sample: { rate: 0.5, by: 'requestId' } }, verifyHalf),
    shared: withOptions({ delivery: 'shared' }, inAnyOrder, twoSinks),
    failover: withOptions({ delivery: 'failover' }, verifyOutputs, twoSinks),
    'limits, not reached': withOptions({ ttl: '1h', maxSize: '4GiB', overflow: 'drop-oldest' }),
    'limits, blocking at 4 MiB': withOptions({ maxSize: '4MiB' }),
  };
  await againstRoutingJob('queue options', variants, (name) => TARGETS[name]);
}

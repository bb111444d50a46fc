// The routing job with `dedupe`, `throttle` and `alert`, on few groups and on a group for each record.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { againstRoutingJob, type Input, routingQueues, standardInput, topiclogOn } from './job.js';
import { filesOf, numbersIn, sizeOf, verifyOutputs } from './verify.js';

/** The input has a record each millisecond, so a record's number is its time. */
const keeping = (max: number, perMs: number) => (dir: string, input: Input) => {
  const systems = readFileSync(input.path, 'latin1').match(/(?<="system":")\w+/g) ?? [];
  for (const [name, { numbers }] of input.expected) {
    const windows = new Map<string, { start: number; count: number }>();
    const kept = numbers.filter((n) => {
      const last = windows.get(systems[n]);
      const window = last && n - last.start < perMs ? last : { start: n, count: 0 };
      windows.set(systems[n], window);
      return ++window.count <= max;
    });
    if (!isDeepStrictEqual([...numbersIn(filesOf(dir, name))], kept))
      throw new Error(`${name} does not have the records that must be kept`);
  }
};

/** With a cooldown longer than the input, every record is in an alert or in a summary. */
function verifyAlerts(dir: string, { expected }: Input) {
  for (const [name, { records }] of expected) {
    const lines = readFileSync(join(dir, name), 'utf8').trimEnd().split('\n');
    const counted = lines.reduce((sum, line) => sum + JSON.parse(line).count, 0);
    if (lines.length !== 10 || counted !== records)
      throw new Error(`${name} has ${lines.length} alerts for ${counted} of ${records} records`);
  }
}

function verifyNoAlerts(dir: string, { expected }: Input) {
  for (const name of expected.keys())
    if (sizeOf(join(dir, name)) > 0) throw new Error(`${name} has an alert`);
}

const withOption =
  (option: object, verify: (dir: string, input: Input) => void = verifyOutputs) =>
  (name: string) =>
    topiclogOn(standardInput(), name, { queues: routingQueues(option) }, verify);

export default async function windows() {
  const [few, distinct] = [{ by: ['system'] }, { by: ['n'] }];
  const variants = {
    'dedupe, 5 groups': withOption({ dedupe: { ...few, for: '1s' } }, keeping(1, 1000)),
    'throttle, 5 groups': withOption({ throttle: { ...few, max: 20, per: '1s' } }, keeping(20, 1000)),
    'throttle, 5 groups, not reached': withOption({ throttle: { ...few, max: 1000, per: '1s' } }),
    'alert, 5 groups': withOption(
      { alert: { ...few, count: 10, within: '1m', cooldown: '1d' } },
      verifyAlerts,
    ),
    'dedupe, all distinct': withOption({ dedupe: { ...distinct, for: '1h' } }),
    'dedupe, all distinct, whole records': withOption({ dedupe: { for: '1h' } }),
    'throttle, all distinct': withOption({ throttle: { ...distinct, max: 10, per: '1h' } }),
    'alert, all distinct': withOption({ alert: { ...distinct, count: 2, within: '1h' } }, verifyNoAlerts),
  };
  await againstRoutingJob('windows', variants, () => undefined);
}

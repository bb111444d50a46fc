// Ten times the work, and no work at all.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Contender,
  compare,
  figure,
  newFolder,
  scaled,
  startDaemon,
  wanted,
  writeConfig,
} from './harness.js';
import {
  ALL,
  diskQueue,
  type Input,
  linesOf,
  repeated,
  routingQueues,
  standardInput,
  topiclogOn,
} from './job.js';
import { manyQueues } from './routing.js';
import { sizeOf } from './verify.js';

/** The input cut into `count` files, whose names keep its order. */
function inFiles(input: Input, count: number): Input {
  const [dir, lines] = [newFolder(), linesOf(input)];
  const startOf = (file: number) => Math.floor((file * input.records) / count);
  for (let file = 0; file < count; file++)
    writeFileSync(join(dir, `${String(file).padStart(5, '0')}.log`), lines(startOf(file), startOf(file + 1)));
  return { ...input, path: join(dir, '*.log') };
}

/** Each makes its job at once or ten times the size. */
const GROWING: Record<string, (times: number) => Contender> = {
  input(times) {
    const input = times === 1 ? standardInput() : repeated(standardInput(), times);
    return { ...topiclogOn(input, `${input.records} records`), rounds: times === 1 ? undefined : 1 };
  },
  queues(times) {
    const { input, queues } = manyQueues(100 * times, 200_000);
    return topiclogOn(input, `${100 * times} queues`, { queues });
  },
  bindings(times) {
    const forms = (n: number) => [`svc${n}.#`, `*.*.kind${n}`, `#.kind${n}.#`, `core.*.kind${n}`];
    const queues = routingQueues();
    queues.q2.bindings.push(...Array.from({ length: 250 * times }, (_, n) => forms(n)).flat());
    return topiclogOn(standardInput(500_000), `${1000 * times} bindings`, { queues });
  },
  files: (times) =>
    topiclogOn(inFiles(standardInput(50_000 * times), scaled(500) * times), `${scaled(500) * times} files`),
};

async function tenTimes(what: string, make: (times: number) => Contender) {
  const title = `ten times the ${what}`;
  if (!wanted(title)) return;
  const [once, tenfold] = Object.values(await compare(title, { records: 0, rounds: 3 }, [make(1), make(10)]));
  figure(`${title}, times the time`, tenfold.seconds / once.seconds, { atMost: 10 });
  if (what === 'queues') figure('1,000 queues, peak MiB', tenfold.peakMiB ?? 0, { atMost: 150 });
  figure(
    `${title}, times the memory`,
    (tenfold.peakMiB ?? 0) / (once.peakMiB ?? 0),
    what === 'input' ? { atMost: 1.2 } : undefined,
  );
}

async function following(path: string) {
  const dir = newFolder();
  writeConfig(dir, {
    sources: { in: { type: 'file', paths: [path] } },
    queues: { all: diskQueue(ALL, ['#']) },
  });
  return { dir, daemon: await startDaemon(dir) };
}

/** A file source looks at a new file often for its first 11 s. */
const SETTLE_MS = 12_000;
const IDLE_MS = 20_000;

async function idle(input: Input, files: number) {
  const { dir, daemon } = await following(inFiles(input, files).path);
  await daemon.until(() => sizeOf(join(dir, ALL)) === input.bytes);
  await sleep(scaled(SETTLE_MS));
  const before = daemon.usage();
  await sleep(scaled(IDLE_MS));
  const { cpuSeconds, residentMiB } = daemon.usage();
  await daemon.stop();
  return { residentMiB, percent: (100 * (cpuSeconds - before.cpuSeconds)) / (scaled(IDLE_MS) / 1000) };
}

export default async function scale() {
  for (const [what, make] of Object.entries(GROWING)) await tenTimes(what, make);
  if (!wanted('idle')) return;
  const [one, many] = await Promise.all([
    idle(standardInput(100), 1),
    idle(standardInput(50_000), scaled(5000)),
  ]);
  console.log('\nidle');
  figure('an idle daemon, MiB', one.residentMiB, { atMost: 70 });
  figure('an idle daemon, % of a core', one.percent, { atMost: 0.2 });
  figure(`${scaled(5000)} idle files, MiB`, many.residentMiB);
  figure(`${scaled(5000)} idle files, % of a core`, many.percent, { atMost: 2 });
}

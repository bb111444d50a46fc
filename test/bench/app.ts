// What topiclog adds to an app at everyday rates, beside the same app on pino's sync file at the same time.
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, median, newFolder, scaled, wanted, writeConfig } from './harness.js';
import { ALL, diskQueue, repeated, unsplit, writeInput } from './job.js';
import { startApp } from './pino.js';
import { byNumbers, filesOf, numbersIn } from './verify.js';

const SET_UPS = ['one sync file', 'topiclog'];
const WARM_UP_MS = scaled(4000);
const MEASURED_MS = scaled(8000);
const STARTS = 9;

function folderWithConfig() {
  const dir = newFolder();
  writeConfig(dir, { queues: { all: diskQueue(ALL, ['#']) } });
  return dir;
}

const sum = (numbers: number[]) => numbers.reduce((all, each) => all + each, 0);

async function serving(title: string, rate: number, workers: number) {
  const few = unsplit(writeInput(Math.min(rate, 100)));
  const input = repeated(few, Math.ceil((rate * (WARM_UP_MS + MEASURED_MS + 1000)) / 1000 / few.records), {
    write: false,
  });
  const groups = SET_UPS.map((setUp) => {
    const dir = folderWithConfig();
    return {
      dir,
      apps: Array.from({ length: workers }, () => startApp('serving.js', dir, input, { setUp, rate })),
    };
  });
  const usage = () =>
    groups.map(({ apps }) => {
      const each = apps.map((app) => app.usage());
      return {
        cpu: sum(each.map(({ cpuSeconds }) => cpuSeconds)),
        MiB: sum(each.map(({ residentMiB }) => residentMiB)),
      };
    });
  await sleep(WARM_UP_MS);
  const [before, began] = [usage(), performance.now()];
  await sleep(MEASURED_MS);
  const [plain, ours] = usage().map(({ cpu, MiB }, index) => ({
    percent: (100_000 * (cpu - before[index].cpu)) / (performance.now() - began) / workers,
    MiB: MiB / workers,
  }));
  for (const { dir, apps } of groups) {
    for (const app of apps) app.child.stdin?.end();
    for (const app of apps) await app.finish();
    const arrived = numbersIn(filesOf(dir, ALL));
    const expected = input.expected.get(ALL)?.numbers ?? [];
    const copies = (workers * input.records) / few.records;
    if (arrived.length !== workers * input.records || sum(arrived) !== copies * sum(expected))
      throw new Error(`${dir} does not hold each record once`);
  }

  console.log(`\n${title} (for each process)`);
  figure(`${title}, pino's % of a core`, plain.percent);
  figure(`${title}, % of a core`, ours.percent, {
    atMost: Number(Math.max(2 * plain.percent, plain.percent + 1).toFixed(2)),
  });
  figure(`${title}, pino's MiB`, plain.MiB);
  figure(`${title}, MiB more`, ours.MiB - plain.MiB, { atMost: 30 });
}

async function firstLine(title: string) {
  const input = unsplit(writeInput(1));
  const times = SET_UPS.map((): number[] => []);
  for (let round = 0; round < STARTS; round++) {
    for (const [index, setUp] of SET_UPS.entries()) {
      const dir = folderWithConfig();
      const app = startApp('serving.js', dir, input, { setUp, rate: 1000 });
      app.child.stdin?.end();
      await app.finish();
      byNumbers()(dir, input);
      times[index].push(Number(await app.printed));
    }
  }
  const [plain, ours] = times.map(median);
  console.log(`\n${title} (median of ${STARTS})`);
  figure(`${title}, pino's ms`, plain);
  figure(`${title}, ms later`, ours - plain, { atMost: 40 });
}

export default async function app() {
  if (wanted("an app's first line")) await firstLine("an app's first line");
  for (const workers of [1, 4]) {
    for (const rate of [10, 1000]) {
      const title = `${workers === 1 ? 'an app' : `${workers} workers`} at ${rate} a second`;
      if (wanted(title)) await serving(title, rate, workers);
    }
  }
}

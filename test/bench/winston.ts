// A winston app that writes one file, by winston's own transport and by ours. Each is timed from its start to its exit.
import { compare, figure, median, sized, wanted, writeConfig } from './harness.js';
import { ALL, diskQueue, pinoShape, repeated, unsplit, writeInput } from './job.js';
import { startApp } from './pino.js';
import { byNumbers } from './verify.js';

const FILE = "winston's File";
const OURS = ['topiclog', 'topiclog, sync: false'];

async function burst(title: string, records: number, textLength: number) {
  const few = unsplit(writeInput(Math.min(records, 1000), pinoShape(textLength)));
  const input = repeated(few, Math.round(records / few.records), { write: false });
  const contenders = [FILE, ...OURS].map((name) => {
    const cpuMs: number[] = [];
    async function run(dir: string) {
      writeConfig(dir, { queues: { all: diskQueue(ALL, ['#']) } });
      const app = startApp('winston.js', dir, input, { setUp: name });
      const measured = await app.finish();
      cpuMs.push(Number(await app.printed));
      byNumbers()(dir, input);
      return measured;
    }
    return { name, run, cpuMs };
  });
  const results = await compare(title, { records: input.records, rounds: 3 }, contenders);
  for (const { name, cpuMs } of contenders)
    figure(`µs of CPU a record, ${name}`, (median(cpuMs) * 1000) / input.records);
  for (const name of OURS)
    figure(`${title}, ${name}, times ${FILE}`, results[name].rate / results[FILE].rate, { atLeast: 1 });
}

export default async function winston() {
  if (wanted('winston, 250 bytes')) await burst('winston, 250 bytes', sized(200_000), 68);
  if (wanted('winston, 2 KB')) await burst('winston, 2 KB', sized(50_000), 1800);
}

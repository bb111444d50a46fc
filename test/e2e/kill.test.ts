// Real processes, killed at random moments. KILLS sets how many: KILLS=200 npx vitest run test/e2e/kill
import { randomInt } from 'node:crypto';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { ndjson, runCli, scratch, startCli } from '../support/index.js';

const KILLS = Number(process.env.KILLS ?? 15);
const OUTPUTS = ['out/q1.log', 'out/q2.log'];
const RUN = ['run', '--once', 'in.log'];

const STEPS = `
steps:
  - drop: { level: debug, system: mail }
  - rename: { time: at.n }
  - set: { type: important }
    when: { level: warn, system: { matches: '^b.+' } }
`;
const QUEUE_STEPS = '[{ remove: system }, { set: { from: "{system}" } }]';

const configWith = (hasSteps: boolean) => `
spool: { dir: spool }${hasSteps ? STEPS : ''}
queues:
  q1:
    bindings: ["core.#", "*.*.important", "*.error.*"]
    sinks: { file: { type: disk, path: ${OUTPUTS[0]} } }
  q2:
    bindings: ["*.info.*"]
    steps: ${hasSteps ? QUEUE_STEPS : '[]'}
    sinks: { file: { type: disk, path: ${OUTPUTS[1]} } }
`;

type Entry = { level: number; time: number; system: string; type: string; msg: string };

function stepped({ level, time, system, type, msg }: Entry) {
  if (level === 20 && system === 'mail') return [];
  return { level, at: { n: time }, system, type: level === 40 && system === 'biz' ? 'important' : type, msg };
}

function routingJob(hasSteps: boolean) {
  const entries = Array.from({ length: 200_000 }, (_, n) => ({
    level: [20, 20, 20, 40, 40, 50][n % 19] ?? 30,
    time: n,
    system: ['core', 'biz', 'auth', 'mail', 'shop'][n % 5],
    type: n % 11 === 0 ? 'important' : 'common',
    msg: 'é'.repeat(40 + (n % 97)),
  }));
  const stored = hasSteps ? entries.flatMap(stepped) : entries;
  const q1 = stored.filter(
    ({ system, type, level }) => system === 'core' || type === 'important' || level === 50,
  );
  const q2 = stored
    .filter(({ level }) => level === 30)
    .map((record) => (hasSteps ? { ...record, system: undefined, from: record.system } : record));
  return { input: ndjson(entries), expected: [q1, q2].map((records) => Buffer.from(ndjson(records))) };
}

it.for([
  { name: 'as they came', hasSteps: false, count: KILLS },
  { name: 'after steps', hasSteps: true, count: Math.ceil(KILLS / 2) },
])(
  'leaves both outputs as a clean run does, $name, through $count kills',
  {
    timeout: 60_000 + KILLS * 10_000,
  },
  async ({ hasSteps, count }) => {
    const { input, expected } = routingJob(hasSteps);
    const cwd = scratch({ 'topiclog.yaml': configWith(hasSteps), 'in.log': input });
    const total = expected[0].length + expected[1].length;
    const written = () =>
      OUTPUTS.reduce(
        (sum, name) => sum + (statSync(join(cwd, name), { throwIfNoEntry: false })?.size ?? 0),
        0,
      );

    async function finishAndCompare() {
      expect(await runCli(RUN, { cwd })).toMatchObject({ code: 0 });
      expect(OUTPUTS.map((name, queue) => readFileSync(join(cwd, name)).equals(expected[queue]))).toEqual([
        true,
        true,
      ]);
      for (const folder of ['spool', 'out']) rmSync(join(cwd, folder), { recursive: true });
    }

    await finishAndCompare();
    for (let kills = 0; kills < count; ) {
      const before = written();
      const run = startCli(RUN, { cwd });
      // One kill in four falls in the start and its recovery, and the others while the outputs grow.
      if (randomInt(4) === 0) await sleep(randomInt(300));
      else {
        while (written() === before && run.child.exitCode === null) await sleep(1);
        await sleep(randomInt(30));
      }
      const { code, signal, stderr } = await run.stop('SIGKILL');
      if (signal === null) expect({ code, stderr }).toMatchObject({ code: 0 });
      // Only a kill that left work to do counts.
      if (written() < total) kills++;
      if (written() >= total || kills === count) await finishAndCompare();
    }
  },
);

// Consumers in processes of their own store records in a real Redis, while they, the owner and Redis are killed.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openIn } from '../library/open-in.js';
import { ownerStatus } from '../library/owner-status.js';
import { appFolder, upTo } from '../support/apps.js';
import { ROOT, startCli, startDaemon, startProcess, textOf, until } from '../support/index.js';

const CONFIG = `
spool: { dir: spool }
queues:
  audit: { bindings: ["#"], sinks: { db: { type: consumer, retry: { min: 50ms, max: 500ms } } } }
`;
const WORKER = textOf(ROOT, 'test/interop/consuming-app.js');
const KILLS = Number(process.env.KILLS ?? 12);

async function setUp() {
  const app = appFolder({ 'topiclog.yaml': CONFIG });
  const { cwd } = app;
  const ask = async (...command: string[]) =>
    (await startProcess('redis-cli', ['-s', 'redis.sock', ...command], { cwd }).exited).stdout;
  async function startRedis() {
    const options = '--port 0 --unixsocket redis.sock --appendonly yes --appendfsync no';
    const redis = startProcess('redis-server', options.split(' '), { cwd });
    await until(async () => (await ask('PING')) === 'PONG\n');
    return redis;
  }
  const pipeline = await openIn(app, { deliver: false });
  const good: number[] = [];
  const bad: number[] = [];
  /** One record in 997 is bad, and never the last. */
  function publish(count: number) {
    const numbers = upTo(count).map((index) => good.length + bad.length + index);
    return Promise.all(
      numbers.map((n) => {
        const isBad = n % 997 === 50 && n < numbers[count - 30];
        (isBad ? bad : good).push(n);
        return pipeline.publish('shop.info.audit', { n, amount: isBad ? 'much' : 1 });
      }),
    );
  }
  const status = async () => (await ownerStatus(app)).sinks['audit/db'];
  const reaches = (expected: object) =>
    until(async () => expect(await status()).toMatchObject(expected), 60_000);
  /** Bad records that are left last wait for a later one, which shows that Redis is not at fault. */
  const drained = () =>
    until(async () => {
      const { state, backlog, delivered, dead } = await status();
      if (state === 'failing' && backlog > 0) await publish(1);
      expect({ backlog, delivered, dead }).toEqual({ backlog: 0, delivered: good.length, dead: bad.length });
    }, 60_000);
  async function expectAllStored() {
    await drained();
    const numbers = (await ask('HKEYS', 'seen')).trim().split('\n').map(Number);
    expect(numbers.sort((a, b) => a - b)).toEqual(good);
    const { stdout } = await app.cli('dead', 'list', '--json');
    const dead = stdout.trim().split('\n');
    expect(dead.map((line) => JSON.parse(line).record.n).sort((a, b) => a - b)).toEqual(bad);
    expect(dead.filter((line) => !line.includes('not an integer'))).toEqual([]);
  }
  return {
    app,
    startRedis,
    publish,
    status,
    reaches,
    drained,
    expectAllStored,
    startWorker: () => app.start(WORKER),
  };
}

test('three consumers and the owner are killed at random: nothing is lost, and only bad records are dead', async () => {
  const { app, startRedis, publish, expectAllStored, startWorker } = await setUp();
  await startRedis();
  // While the daemon is down, a worker owns the spool.
  const starts = [startWorker, startWorker, startWorker, () => startCli(['run'], { cwd: app.cwd })];
  const running = starts.map((start) => start());
  for (let kill = 0; kill < KILLS; kill++) {
    await publish(1000);
    await sleep(Math.random() * 600);
    const { owner } = await ownerStatus(app).catch(() => ({ owner: undefined }));
    const ownerAt = running.findIndex(({ child }) => child.pid === owner?.pid);
    const victim = kill % 2 === 0 && ownerAt >= 0 ? ownerAt : Math.floor(Math.random() * running.length);
    expect((await running[victim].stop('SIGKILL')).signal).toBe('SIGKILL');
    await sleep(Math.random() * 400);
    running[victim] = starts[victim]();
  }
  await expectAllStored();
}, 600_000);

test('outages of the database hold the backlog, and make no dead letter', async () => {
  const { app, startRedis, publish, status, reaches, drained, expectAllStored, startWorker } = await setUp();
  await startDaemon({ cwd: app.cwd });
  for (const _ of upTo(3)) startWorker();
  await reaches({ consumers: 3 });
  // The first outage is there from the start, and the others begin in mid-flow.
  for (const _ of upTo(2)) {
    await publish(1000);
    await reaches({ state: 'failing' });
    await sleep(1000);
    const redis = await startRedis();
    await drained();
    const { delivered } = await status();
    await publish(4000);
    await until(async () => (await status()).delivered > delivered);
    await redis.stop('SIGKILL');
  }
  await startRedis();
  await expectAllStored();
});

test('what a stopped consumer holds goes to another, and it joins in again when it wakes', async () => {
  const { app, startRedis, publish, reaches, expectAllStored, startWorker } = await setUp();
  await startRedis();
  const daemon = await startDaemon({ cwd: app.cwd });
  const [stopped, other] = [startWorker(), startWorker()];
  await reaches({ consumers: 2 });
  stopped.child.kill('SIGSTOP');
  await publish(500);
  await expectAllStored();
  expect(daemon.output.stderr).toContain('a consumer of audit/db has been silent for 5s');
  stopped.child.kill('SIGCONT');
  expect(await other.stop()).toMatchObject({ code: 0 });
  await publish(500);
  await expectAllStored();
});

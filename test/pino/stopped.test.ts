// A process that is stopped, or whose event loop is blocked, hangs no other.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appFolder, TO_FILE, upTo, withDestination } from '../support/apps.js';
import { linesOf, startCli, startDaemon, until } from '../support/index.js';

const OPEN = `import { open } from 'topiclog'; const pipeline = await open({ drain: '500ms' });`;
const FLOOD = `await Promise.all(Array.from({ length: 5000 }, (_, n) => pipeline.publish('a.b', { n, pad: 'x'.repeat(500) })));`;

async function startTail(cwd: string) {
  const tail = startCli(['tail', '--json', '#'], { cwd });
  await until(() => tail.output.stderr.includes('showing new records'));
  return tail;
}

test('commands and apps name a stopped owner, and lose nothing', async () => {
  const app = appFolder({
    'topiclog.yaml': `${TO_FILE}sources: { logs: { type: file, paths: [none.log] } }`,
  });
  const owner = app.start(`${withDestination()} log.info({ n: 0 }); process.stdin.resume();`);
  await until(() => app.records().length === 1);
  const tail = await startTail(app.cwd);
  owner.child.kill('SIGSTOP');
  const named = expect.stringMatching(new RegExp(`process ${owner.child.pid} \\(an app\\) .* it is stopped`));

  const commands = [['status'], ['run'], ['tail', '#'], ['dead', 'list'], ['backlog', 'purge', 'all/file']];
  const failing = Promise.all([tail.exited, ...commands.map((args) => app.cli(...args))]);
  const succeeding = Promise.all([
    app.cli('send', 'a.b', '{"n":1}'),
    app.run(`${withDestination()} log.info({ n: 2 }); log.flush((error) => process.exit(error ? 1 : 0));`),
    app.run(`${OPEN} await pipeline.publish('a.b', { n: 3 }); await pipeline.close();`),
  ]);
  for (const end of await failing) expect(end).toMatchObject({ code: 1, stderr: named });
  for (const end of await succeeding) expect(end).toMatchObject({ code: 0, stderr: named });

  owner.child.kill('SIGCONT');
  await until(() => app.records().length === 4);
  expect(
    app
      .records()
      .map(({ n }) => n)
      .sort(),
  ).toEqual(upTo(4));
});

test('an owner whose event loop is blocked is named, and a subscriber waits for it', async () => {
  const app = appFolder();
  const owner = app.start(`import { readSync } from 'node:fs'; ${OPEN}
    console.log('blocked');
    readSync(0, Buffer.alloc(1));
    setInterval(() => pipeline.publish('a.b', { n: 1 }), 20);`);
  await until(() => owner.output.stdout.includes('blocked'));
  const subscriber = app.start(
    `${OPEN} for await (const { key } of pipeline.subscribe('#')) { console.log(key); break; }`,
  );
  const named = new RegExp(`process ${owner.child.pid} .* its event loop is blocked`);
  expect(await app.cli('status')).toMatchObject({ code: 1, stderr: expect.stringMatching(named) });
  await until(() => named.test(subscriber.output.stderr));
  owner.child.stdin?.write('go');
  expect(await subscriber.exited).toMatchObject({ code: 0, stdout: 'a.b\n' });
});

test('an app that owns the spool ends by itself, though a tail is stopped', async () => {
  const app = appFolder();
  const owner = app.start(`import { once } from 'node:events'; ${OPEN.replace('500ms', '30s')}
    console.log('open');
    await once(process.stdin.resume(), 'end');
    ${FLOOD}
    await new Promise((resolve) => setTimeout(resolve, 100));`);
  await until(() => owner.output.stdout.includes('open'));
  (await startTail(app.cwd)).child.kill('SIGSTOP');
  owner.child.stdin?.end();
  expect(await owner.exited).toMatchObject({ code: 0 });
  expect(linesOf(join(app.cwd, 'out.log')).length).toBe(5000);
});

test('a daemon delivers and stops beside a stopped tail and a stopped app', async () => {
  const app = appFolder();
  const daemon = await startDaemon({ cwd: app.cwd });
  const [resumed, left] = await Promise.all([startTail(app.cwd), startTail(app.cwd)]);
  const logger = app.start(`${withDestination()} log.info('a'); process.stdin.resume();`);
  await until(() => app.records().length === 1);
  for (const { child } of [resumed, left, logger]) child.kill('SIGSTOP');
  await app.run(`${OPEN} ${FLOOD}`);
  await until(() => linesOf(app.cwd, 'out.log').length === 5001);
  resumed.child.kill('SIGCONT');
  await until(() => resumed.output.stderr.includes('skipped'));
  expect(await daemon.stop()).toMatchObject({ code: 0 });
});

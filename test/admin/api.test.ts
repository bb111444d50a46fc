import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { startCollector } from '../support/collector.js';
import { linesOf, until } from '../support/index.js';
import { ADMIN, KEEP, many, SOURCE, shipTo, startAdmin } from './support.js';

test('history is kept with no page open, also of records that go nowhere', async () => {
  const { send, logIn, snapshot, call } = await startAdmin();
  await logIn();
  await send(...many(1000, { system: 'nobody' }));
  const { history } = await until(async () => {
    const now = await snapshot();
    expect(now.history.some(({ received }) => received > 0)).toBe(true);
    return now;
  });
  const since = history.at(-1).at;
  await until(async () =>
    expect((await call('snapshot', { since })).body.history[0]).toMatchObject({ received: 0, backlog: 0 }),
  );
});

test("a shared queue's backlog counts once, and waits while its sinks are paused", async () => {
  const config = `${ADMIN}${SOURCE}${KEEP}      other: { type: disk, path: other.log }\n    delivery: shared\n`;
  const { cwd, daemon, send, logIn, call, snapshot } = await startAdmin(config);
  await logIn();
  for (const sink of ['keep/file', 'keep/other']) await call('pause', { sink, paused: true });
  await send(...many(7, { system: 'core' }));
  await until(async () => (await snapshot()).backlog === 7);
  await call('pause', { sink: 'keep/other', paused: false });
  await until(() => linesOf(cwd, 'other.log').length === 7);
  expect(daemon.output.stderr).toContain('admin: 127.0.0.1 resumed keep/other');
});

test('a tail shows what matches, cuts what is long, and accounts for what it skips', async () => {
  const { send, logIn, post } = await startAdmin(`redact: [card]\n${ADMIN}${SOURCE}${KEEP}`);
  await logIn();
  const lines = createInterface(await post('tail', { patterns: ['*.error.*'] }));
  const updates = [];
  lines.on('line', (line) => updates.push(JSON.parse(line))).on('error', () => {});
  await send({ level: 30 }, { level: 50, msg: 'a\nb', card: 4242 }, { level: 50, msg: 'x'.repeat(1e6) });
  const seen = () => updates.reduce((sum, { records, skipped }) => sum + records.length + skipped, 0);
  await until(() => seen() === 2);
  await send(...many(20_000, { level: 50 }));
  await until(() => seen() === 20_002);
  const [first, long] = updates.flatMap(({ records }) => records);
  expect(first).toMatchObject({
    key: 'app.error.common',
    level: 'error',
    message: 'a\nb',
    rest: 'card="[Redacted]"',
  });
  expect(long.line).toHaveLength(16 * 1024 + 1);
  expect(updates.some(({ skipped }) => skipped > 0)).toBe(true);
  // What is skipped comes before the records of its update.
  let next = -2;
  for (const { records, skipped } of updates) {
    next += skipped;
    for (const { rest } of records) if (next++ >= 0) expect(rest).toBe(`n=${next - 1}`);
  }
});

test('the oldest dead letters are listed, and all are replayed', async () => {
  const collector = await startCollector(() => ({ status: 418, body: 'no tea' }));
  const config =
    ADMIN + SOURCE + KEEP + shipTo(collector.url).replace('min: 20ms', 'reject: [418], min: 20ms');
  const { send, logIn, call, snapshot } = await startAdmin(config);
  const sink = 'ship/collector';
  await logIn();
  await send(...many(250, { system: 'biz' }));
  await until(async () => (await snapshot()).status.sinks[sink].dead === 250);
  const { body: letters } = await call('deadLetters', { sink });
  expect(letters).toHaveLength(200);
  expect(letters[0]).toMatchObject({
    line: '{"system":"biz","n":0}',
    reason: expect.stringContaining('no tea'),
  });
  collector.respond = () => 200;
  expect((await call('replay', { sink })).body).toEqual({ replayed: 250 });
  await until(() => collector.accepted().length === 250);
});

test("the route tester uses a source's options, and says what is wrong with a question", async () => {
  const { logIn, call } = await startAdmin(
    ADMIN + SOURCE.replace('0 }', '0, defaults: { system: core } }') + KEEP,
  );
  await logIn();
  expect((await call('route', { text: '{}' })).body).toMatchObject([{ key: 'app.info.common', queues: [] }]);
  expect((await call('route', { text: '{}', source: 'web' })).body[0].queues).toEqual([
    { name: 'keep', bindings: ['core.#'] },
  ]);
  // A source keeps broken JSON as text.
  expect((await call('route', { text: '{"a":' })).body).toMatchObject([{ key: 'app.info.common' }]);
  expect(await call('route', { text: '{}', source: 'wbe' })).toMatchObject({
    status: 400,
    body: { error: expect.stringContaining('did you mean "web"?') },
  });
});

test('binding changes that come together are all applied when they are answered', async () => {
  const { logIn, call, snapshot } = await startAdmin();
  await logIn();
  await Promise.all(
    ['a.#', 'b.#', 'c.#'].map((pattern) => call('bind', { queue: 'keep', pattern, bound: true })),
  );
  expect((await snapshot()).topology.queues[0].bindings.sort()).toEqual(['a.#', 'b.#', 'c.#', 'core.#']);
});

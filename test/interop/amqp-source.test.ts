import { describe, expect, test } from 'vitest';
import { sleep } from '../../src/support/wait.js';
import { freshName, openSink, openSource, plainClient, startRelay, useBroker } from '../support/amqp.js';
import { scratch, startDaemon, until } from '../support/index.js';
import { deliveredRoutes, QUEUES, ROUTE_SAMPLES, routesSaid } from '../support/routes.js';

const broker = useBroker();

/** A source on a fresh exchange and queue, and a plain client to publish there. */
async function setUp(options: object = {}) {
  const name = freshName();
  const client = await plainClient(broker.url);
  const start = (spool = {}) =>
    openSource({ url: broker.url, exchange: name, queue: name, ...options }, spool);
  const source = await start();
  await until(async () => (await client.channel.checkQueue(name)).consumerCount === 1);
  return {
    name,
    client,
    source,
    start,
    publish: (bodies: string[], key = 'a.b') => client.publish(name, key, bodies),
  };
}

const numbered = (count: number) => Array.from({ length: count }, (_, n) => `{"n":${n}}`);

describe('reading', () => {
  test("takes a plain client's messages under their keys, from a quorum queue with its bindings", async () => {
    const { name, source, publish } = await setUp({ bindings: ['core.#', '*.error'] });
    await publish(['{"n":0}'], 'core.info.x');
    await publish(['{"n":1}'], 'biz.info');
    await publish(['{\n"n":2\n}'], 'biz.error');
    await until(() => source.lines.length === 2);
    expect(source).toMatchObject({
      lines: ['{"n":0}', '{"n":2}'],
      keys: ['core.info.x', 'biz.error'],
      messages: [],
    });
    expect(await broker.ctl('list_queues', 'name', 'type', 'durable')).toContain(`${name}\tquorum\ttrue`);
  });

  test('route says what is delivered', async () => {
    const name = freshName();
    const sources = { in: { type: 'amqp', url: broker.url, exchange: name, queue: name } };
    const cwd = scratch({ 'topiclog.yaml': JSON.stringify({ sources, ...QUEUES }) });
    const client = await plainClient(broker.url);
    await startDaemon({ cwd });
    await until(async () => (await broker.ctl('list_consumers')).includes(name));
    const samples = [...ROUTE_SAMPLES, '[{"level":50},{"system":"core"}]', 'WARN a\nERROR b'];
    // Sent straight to the queue, they have no key of their own.
    await client.publish('', name, samples);
    const said = await routesSaid(cwd, samples);
    await until(() => deliveredRoutes(cwd).length >= said.length);
    expect(said).toEqual(deliveredRoutes(cwd));
  });

  test("unpacks a sink's packs", async () => {
    const { name, source } = await setUp();
    const { deliver } = await openSink({ url: broker.url, exchange: name, pack: true });
    await deliver(['a', '{"n":0}'], ['b', '{"n":1}'], ['a', '{"n":2}']);
    await until(() => source.lines.length === 3);
    expect(source).toMatchObject({ lines: ['{"n":0}', '{"n":2}', '{"n":1}'], keys: ['a', 'a', 'b'] });
  });

  test('two sources on one queue share it', async () => {
    const { source, start, publish } = await setUp({ prefetch: 10 });
    const other = await start();
    await publish(numbered(500));
    await until(() => source.lines.length + other.lines.length === 500);
    expect(new Set([...source.lines, ...other.lines]).size).toBe(500);
    expect(Math.min(source.lines.length, other.lines.length)).toBeGreaterThan(0);
  });

  test('under --once it reads what the queue holds, and ends', async () => {
    const { source, start, publish } = await setUp({ prefetch: 50 });
    await source.stop();
    await publish(numbered(300));
    for (const expected of [numbered(300), []]) {
      const once = await start({ once: true });
      expect(await once.ended).toBe(true);
      expect(once.lines).toEqual(expected);
    }
  });

  test('under --once it ends when another consumer took the rest', async () => {
    const { name, client, source, start, publish } = await setUp({ prefetch: 1 });
    await source.stop();
    await publish(numbered(1000));
    const once = await start({ once: true });
    let others = 0;
    await client.channel.consume(name, () => others++);
    expect(await once.ended).toBe(true);
    await until(() => once.lines.length + others === 1000);
    expect(others).toBeGreaterThan(0);
  });
});

describe('acknowledging', () => {
  test('what is not synced stays in the queue, past any number of deaths', async () => {
    const relay = await startRelay(broker.port);
    const { source, start, publish } = await setUp({ url: relay.url });
    await source.stop();
    await publish(numbered(3));
    // RabbitMQ 4's default delivery limit is 20.
    for (let death = 0; death < 25; death++) {
      const doomed = await start({ syncing: false });
      await until(() => doomed.lines.length === 3);
      relay.cut();
      const stopped = doomed.stop();
      doomed.set({ syncing: true });
      await stopped;
    }
    const survivor = await start();
    await until(() => expect(survivor.lines).toEqual(numbered(3)));
    expect(survivor.messages).toEqual([expect.stringMatching(/gone back to queue .* times.*delivery-limit/)]);
  });

  test('clean stops in mid-stream repeat nothing and lose nothing', async () => {
    const { source, start, publish } = await setUp({ prefetch: 100 });
    await source.stop();
    await publish(numbered(5000));
    const lines: string[] = [];
    while (new Set(lines).size < 5000) {
      const next = await start();
      await until(() => next.lines.length > 0);
      await next.stop();
      lines.push(...next.lines);
    }
    const last = await start({ once: true });
    await last.ended;
    expect([...lines, ...last.lines].sort()).toEqual(numbered(5000).sort());
  });

  test('a full spool hands its messages back, and reads on when it has room', async () => {
    const { name, client, source, publish } = await setUp();
    source.set({ full: true });
    await publish(numbered(20));
    await until(() => expect(source.messages).toEqual([expect.stringContaining('the spool has no room')]));
    await until(async () =>
      expect(await client.channel.checkQueue(name)).toMatchObject({ messageCount: 20, consumerCount: 0 }),
    );
    expect(source.lines).toEqual([]);
    source.set({ full: false });
    await until(() => expect(source.lines).toEqual(numbered(20)));
  });

  test('a full spool keeps messages that came again, which a delivery-limit policy would drop', async () => {
    const { name, client, source, publish } = await setUp();
    await broker.ctl('set_policy', name, `^${name}$`, '{"delivery-limit":1}', '--apply-to', 'queues');
    source.set({ full: true });
    const other = await client.channel.consume(name, () => {}, { priority: 1 });
    await publish(numbered(3));
    await client.channel.cancel(other.consumerTag);
    client.channel.nackAll(true);
    await sleep(6000); // Nothing shows that the time for a first hand-back has passed.
    source.set({ full: false });
    await until(() => expect(source.lines.toSorted()).toEqual(numbered(3)), 5000);
    expect(source.messages).toEqual([]);
  });
});

describe('recovering', () => {
  test('reconnects after a cut, and says so', async () => {
    const relay = await startRelay(broker.port);
    const { source, publish } = await setUp({ url: relay.url });
    relay.cut();
    await until(() =>
      expect(source.messages).toEqual([
        expect.stringContaining('lost the broker'),
        expect.stringContaining('reading queue'),
      ]),
    );
    await publish(['{}']);
    await until(() => source.lines.length === 1);
  });

  test('declares its queue and bindings again after they were deleted', async () => {
    const { name, client, source, publish } = await setUp();
    await client.channel.deleteQueue(name);
    await until(() => source.messages.join().includes('reading queue'));
    await publish(['{}']);
    await until(() => source.lines.length === 1);
  });

  test("uses an operator's queue as it is", async () => {
    const name = freshName();
    const client = await plainClient(broker.url);
    await client.bind(name, name, 'old.#');
    await client.publish(name, 'old.info', ['{}']);
    const source = await openSource({ url: broker.url, exchange: name, queue: name });
    await until(() => source.lines.length === 1);
    expect(source.messages).toEqual([expect.stringMatching(/using the queue as it is.*inequivalent arg/)]);
  });

  test('queueArguments reach the broker, and one that it refuses is reported', async () => {
    const { name } = await setUp({ queueArguments: { 'x-queue-type': 'classic', 'x-max-length': 7 } });
    expect(await broker.ctl('list_queues', 'name', 'type', 'arguments')).toMatch(
      new RegExp(`${name}\tclassic\t.*"x-max-length",7`),
    );
    const { messages } = await openSource({
      url: broker.url,
      queue: freshName(),
      queueArguments: { 'x-max-length': 'many' },
    });
    await until(() => expect(messages).toEqual([expect.stringContaining("invalid arg 'x-max-length'")]));
  });
});

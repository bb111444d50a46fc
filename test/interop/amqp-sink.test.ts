import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { freshName, openSink, plainClient, startRelay, useBroker } from '../support/amqp.js';
import { makeCertificates } from '../support/certificates.js';
import { freePort, until } from '../support/index.js';

const MAX_MESSAGE = 100_000;
const DELIVERED = { kind: 'delivered' };
const certificates = mkdtempSync(join(tmpdir(), 'topiclog-'));
afterAll(() => rmSync(certificates, { recursive: true }));

let tlsPort: number;
const broker = useBroker(async () => {
  makeCertificates(certificates);
  tlsPort = await freePort();
  return {
    plugins: ['rabbitmq_auth_mechanism_ssl'],
    settings: {
      max_message_size: MAX_MESSAGE,
      'listeners.ssl.1': `127.0.0.1:${tlsPort}`,
      'ssl_options.cacertfile': join(certificates, 'ca.pem'),
      'ssl_options.certfile': join(certificates, 'server.pem'),
      'ssl_options.keyfile': join(certificates, 'server.key'),
      'ssl_options.verify': 'verify_peer',
      'ssl_options.fail_if_no_peer_cert': false,
      'auth_mechanisms.1': 'PLAIN',
      'auth_mechanisms.2': 'EXTERNAL',
      ssl_cert_login_from: 'common_name',
    },
  };
});

/** A sink on a fresh exchange, with one queue bound to it. */
async function setUp(options: object = {}, binding = '#', queueOptions = {}) {
  const name = freshName();
  const client = await plainClient(broker.url);
  await client.bind(name, name, binding, queueOptions);
  const sink = await openSink({ url: broker.url, exchange: name, ...options }, { baseDir: certificates });
  const bodies = async () => (await client.takeAll(name)).map(({ content }) => String(content));
  return { name, client, bodies, ...sink };
}

const numbered = (count: number, key: (n: number) => string) =>
  Array.from({ length: count }, (_, n): [string, string] => [key(n), `{"n":${n}}`]);
const incompressible = (bytes: number) => JSON.stringify({ data: randomBytes(bytes).toString('base64') });

describe('one record a message', () => {
  test('a plain client gets the bytes, the key and a stable id, in a persistent message', async () => {
    const { name, client, deliver } = await setUp();
    const json = '{ "id": 9007199254740993, "msg": "größe \\u0041" }';
    expect(await deliver(['core.info.größe', json], ['', '{}'])).toEqual(DELIVERED);
    const [first, second] = await client.takeAll(name);
    expect([String(first.content), first.fields.routingKey]).toEqual([json, 'core.info.größe']);
    expect(first.properties).toMatchObject({
      deliveryMode: 2,
      messageId: 'record-0',
      contentType: 'application/json',
    });
    expect(second.fields.routingKey).toBe('');
  });

  test('a batch larger than the window arrives in order', async () => {
    const { name, client, deliver } = await setUp();
    const records = numbered(10_000, (n) => `k${n % 7}`);
    expect(await deliver(...records)).toEqual(DELIVERED);
    const got: string[] = [];
    await client.channel.consume(name, (message) => got.push(String(message?.content)), { noAck: true });
    await until(() => got.length >= records.length);
    expect(got).toEqual(records.map(([, json]) => json));
  });

  test('a returned record is postponed until a queue is bound, and the others are delivered', async () => {
    const { name, client, deliver, bodies } = await setUp({}, 'core.#');
    const postponed = { kind: 'postponed', reason: `no queue is bound to exchange "${name}" for biz.info` };
    expect(
      await deliver(['core.info', '{"n":0}'], ['biz.info', '{"n":1}'], ['core.warn', '{"n":2}']),
    ).toEqual({
      kind: 'each',
      outcomes: [DELIVERED, postponed, DELIVERED],
    });
    await client.channel.bindQueue(name, name, 'biz.#');
    expect(await deliver(['biz.info', '{"n":1}'])).toEqual(DELIVERED);
    expect(await bodies()).toEqual(['{"n":0}', '{"n":2}', '{"n":1}']);
  });

  test('returned: discard takes a return as filtering, and names each key once', async () => {
    const { deliver, messages } = await setUp({ returned: 'discard' }, 'core.#');
    expect(await deliver(...numbered(3, () => 'biz.info'))).toEqual(DELIVERED);
    expect(messages).toEqual([expect.stringContaining('for biz.info, so its records are discarded')]);
  });

  test('a nacked record is retried, on a new connection', async () => {
    const relay = await startRelay(broker.port);
    const options = { url: [relay.url, broker.url], timeout: '10s' };
    const { deliver, bodies } = await setUp(options, '#', { maxLength: 1, overflow: 'reject-publish' });
    expect(await deliver(['a', '{"n":0}'], ['a', '{"n":1}'])).toMatchObject({
      outcomes: [DELIVERED, { kind: 'retry', reason: expect.stringContaining('a queue is full') }],
    });
    expect(await bodies()).toEqual(['{"n":0}']);
    relay.mute();
    expect(await deliver(['a', '{"n":1}'])).toEqual(DELIVERED);
  });

  test("records over the broker's size limit are rejected, and their neighbours arrive once", async () => {
    const { deliver, bodies } = await setUp();
    const [large, huge] = [incompressible(70_000), incompressible(MAX_MESSAGE)];
    const rejected = {
      kind: 'rejected',
      reason: expect.stringContaining('max_message_size of 100,000 bytes'),
    };
    expect(await deliver(['a', '{"n":0}'], ['a', huge], ['a', large], ['a', huge], ['a', '{"n":4}'])).toEqual(
      {
        kind: 'each',
        outcomes: [DELIVERED, rejected, DELIVERED, rejected, DELIVERED],
      },
    );
    expect(await bodies()).toEqual(['{"n":0}', large, '{"n":4}']);
  });
});

describe('pack', () => {
  test("sends each key's records as gzipped NDJSON, in order, within pack.size", async () => {
    const { name, client, deliver } = await setUp({ pack: { size: '1KiB' } });
    const records = numbered(600, (n) => `k${n % 3}`);
    expect(await deliver(...records)).toEqual(DELIVERED);
    const packs = await client.takeAll(name);
    expect(packs).toHaveLength(6);
    expect(new Set(packs.map(({ properties }) => properties.messageId)).size).toBe(6);
    expect(packs[0].properties).toMatchObject({
      contentType: 'application/x-ndjson',
      contentEncoding: 'gzip',
    });
    for (const key of ['k0', 'k1', 'k2']) {
      const texts = packs
        .filter(({ fields }) => fields.routingKey === key)
        .map(({ content }) => gunzipSync(content));
      expect(texts.every((text) => text.length <= 1024)).toBe(true);
      expect(texts.join('')).toBe(records.map(([each, json]) => (each === key ? `${json}\n` : '')).join(''));
    }
  });

  test('a returned pack postpones each of its records', async () => {
    const { deliver } = await setUp({ pack: true }, 'k0');
    const postponed = { kind: 'postponed' };
    expect(await deliver(...numbered(4, (n) => `k${n % 2}`))).toMatchObject({
      outcomes: [DELIVERED, postponed, DELIVERED, postponed],
    });
  });

  test("a pack over the broker's limit is made smaller, and only a record that cannot fit is rejected", async () => {
    const { name, client, deliver } = await setUp({ pack: { size: '1MiB' } });
    const records = [40_000, 40_000, 150_000, 40_000, 40_000].map(incompressible);
    expect(await deliver(...records.map((json): [string, string] => ['a', json]))).toMatchObject({
      outcomes: [DELIVERED, DELIVERED, { kind: 'rejected' }, DELIVERED, DELIVERED],
    });
    const texts = (await client.takeAll(name)).map(({ content }) => gunzipSync(content));
    expect(texts.join('')).toBe(`${records.toSpliced(2, 1).join('\n')}\n`);
  });
});

describe('topology', () => {
  test('declares a durable topic exchange, and again after it was deleted', async () => {
    const name = freshName();
    const { channel } = await plainClient(broker.url);
    const { deliver } = await openSink({ url: broker.url, exchange: name });
    const unbound = { outcomes: [{ kind: 'postponed' }] };
    expect(await deliver(['a', '{}'])).toMatchObject(unbound);
    await channel.checkExchange(name);
    await channel.assertExchange(name, 'topic', { durable: true });
    await channel.deleteExchange(name);
    expect(await deliver(['a', '{}'])).toMatchObject({
      kind: 'retry',
      reason: expect.stringContaining('no exchange'),
    });
    expect(await deliver(['a', '{}'])).toMatchObject(unbound);
  });

  test("uses an operator's exchange as it is", async () => {
    const { name, client, bodies } = await setUp();
    await client.channel.assertExchange(`${name}-front`, 'topic', { alternateExchange: name });
    const { deliver, messages } = await openSink({ url: broker.url, exchange: `${name}-front` });
    expect(await deliver(['a', '{}'])).toEqual(DELIVERED);
    expect(await bodies()).toEqual(['{}']);
    expect(messages).toEqual([expect.stringMatching(/as it is: inequivalent arg 'alternate-exchange'/)]);
  });

  test('needs only write permission on an exchange that exists, and takes any password', async () => {
    await broker.ctl('add_user', 'edge', 'pä/ss@1');
    await broker.ctl('set_permissions', 'edge', '^$', '.*', '^$');
    const url = broker.url.replace('guest:guest', `edge:${encodeURIComponent('pä/ss@1')}`);
    expect(await (await setUp({ url })).deliver(['a', '{}'])).toEqual(DELIVERED);
    const { deliver } = await openSink({ url, exchange: freshName() });
    expect(await deliver(['a', '{}'])).toMatchObject({ reason: expect.stringContaining('ACCESS_REFUSED') });
  });
});

describe('connections', () => {
  test('a wrong password is retried, and never shown', async () => {
    const { deliver } = await setUp({ url: broker.url.replace('guest:guest', 'guest:hunter2') });
    const outcome = await deliver(['a', '{}']);
    expect(outcome).toMatchObject({ kind: 'retry', reason: expect.stringContaining('ACCESS_REFUSED') });
    expect(JSON.stringify(outcome)).not.toContain('hunter2');
  });

  test('goes on to the next URL when one is down, and reconnects after a cut', async () => {
    const relay = await startRelay(broker.port);
    const { deliver, bodies } = await setUp({ url: [`amqp://127.0.0.1:${await freePort()}`, relay.url] });
    expect(await deliver(['a', '{"n":0}'])).toEqual(DELIVERED);
    relay.cut();
    await until(async () => (await deliver(['a', '{"n":1}'])).kind === 'delivered');
    expect(await bodies()).toEqual(['{"n":0}', '{"n":1}']);
  });

  test('a message that the broker took but did not confirm is not delivered', async () => {
    const relay = await startRelay(broker.port);
    const { name, client, deliver } = await setUp({ url: relay.url });
    await deliver(['a', '{}']);
    relay.mute();
    const outcome = deliver(['a', '{}']);
    await until(async () => (await client.depth(name)) === 2);
    relay.cut();
    expect(await outcome).toMatchObject({
      kind: 'retry',
      reason: expect.stringContaining('lost the broker'),
    });
  });

  test('gives up on a silent broker after the timeout, and at once when stopping', async () => {
    const relay = await startRelay(broker.port);
    const [hasty, patient] = [
      await setUp({ url: relay.url, timeout: '1s' }),
      await setUp({ url: relay.url }),
    ];
    for (const sink of [hasty, patient])
      await until(async () => (await sink.deliver(['a', '{}'])).kind === 'delivered');
    relay.mute();
    const waiting = patient.deliver(['a', '{}']);
    expect(await hasty.deliver(['a', '{}'])).toMatchObject({
      reason: expect.stringContaining('no confirm in 1s'),
    });
    patient.stopping.abort();
    expect(await waiting).toMatchObject({ kind: 'retry', reason: expect.stringContaining('stopping') });
  });

  test('allows a large message twice as long after each timeout, as a slow link needs', async () => {
    const relay = await startRelay(broker.port);
    const { deliver } = await setUp({ url: relay.url, timeout: '500ms' });
    for (const allowed of ['500ms', '1s']) {
      await until(async () => (await deliver(['a', '{}'])).kind === 'delivered');
      relay.mute();
      expect(await deliver(['a', incompressible(70_000)])).toMatchObject({
        reason: expect.stringContaining(`no confirm in ${allowed}`),
      });
    }
  });

  test('waits out a resource alarm and repeats nothing, unless another sink could take over', async () => {
    const { deliver, bodies, messages } = await setUp({ timeout: '2s' });
    const sharing = await openSink({ url: broker.url, timeout: '3s' }, { exclusive: false });
    const clearAlarm = () => broker.ctl('set_vm_memory_high_watermark', '0.4');
    onTestFinished(async () => void (await clearAlarm()));
    await broker.ctl('set_vm_memory_high_watermark', '0');
    const outcome = deliver(...numbered(3, () => 'a'));
    await until(() =>
      expect(messages).toEqual([expect.stringContaining('blocks publishers (low on memory)')]),
    );
    expect(await sharing.deliver(['a', '{}'])).toMatchObject({
      reason: expect.stringContaining('low on memory'),
    });
    await clearAlarm();
    expect(await outcome).toEqual(DELIVERED);
    expect(await bodies()).toHaveLength(3);
  });

  test.each([
    ['a trusted authority', { ca: 'ca.pem' }, /"delivered"/],
    ['an unknown authority', undefined, /"retry".*certificate/],
    ['a certificate for another name', { ca: 'ca.pem', servername: 'other.test' }, /"retry".*does not match/],
  ])('TLS with %s', async (_, tls, expected) => {
    const { deliver } = await setUp({ url: `amqps://127.0.0.1:${tlsPort}`, tls });
    expect(JSON.stringify(await deliver(['a', '{}']))).toMatch(expected);
  });

  test('logs in with a client certificate', async () => {
    await broker.ctl('add_user', 'client', 'unused');
    await broker.ctl('set_permissions', 'client', '.*', '.*', '.*');
    const { deliver } = await setUp({
      url: `amqps://client:wrong@127.0.0.1:${tlsPort}?auth_mechanism=external`,
      tls: { ca: 'ca.pem', cert: 'client.pem', key: 'client.key' },
    });
    expect(await deliver(['a', '{}'])).toEqual(DELIVERED);
  });
});

import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import startTcp from '../../../src/sources/tcp/index.js';
import { tcpSourceOptions } from '../../../src/sources/tcp/options.js';
import { MiB } from '../../../src/support/units.js';
import { until } from '../../support/index.js';
import { closed, connectTo, send, sourceAlone } from '../listening.js';

const tcp = (options = {}) => sourceAlone(startTcp, tcpSourceOptions, { type: 'tcp', ...options });

test('a full pipeline pauses a sender, and loses nothing', async () => {
  const source = await tcp();
  const socket = await connectTo(source.port);
  const line = '{"n":1}\n';
  socket.write(line);
  await until(() => source.size() > 0);
  source.set({ full: true });
  const data = Buffer.alloc(32 * MiB, line);
  socket.end(data);
  const latecomer = (await connectTo(source.port)).end('{"b":2}\n');
  // A sender that is answered shows that the listener has had the chance to read on.
  await send(source.port, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n');
  expect(source.size()).toBe(line.length);
  expect(source.lines()).not.toContain('{"b":2}');
  source.set({ full: false });
  await Promise.all([closed(socket), closed(latecomer)]);
  await until(() => expect(source.size()).toBe(data.length + 2 * line.length));
});

test('a stop reads only a little past a disk that does not sync', async () => {
  const source = await tcp();
  const socket = await connectTo(source.port, true);
  socket.write('{"n":1}\n');
  await until(() => source.size() > 0);
  source.set({ full: true, syncing: false });
  socket.write(Buffer.alloc(32 * MiB, '{"n":1}\n'));
  await source.stop();
  expect(source.size()).toBeLessThan(2 * MiB);
});

test('large records from many senders take turns when together they pass the memory budget', async () => {
  const source = await tcp();
  const line = Buffer.alloc(12 * MiB, 'x').fill('\n', 12 * MiB - 1);
  await Promise.all(Array.from({ length: 8 }, () => send(source.port, line)));
  await until(() => expect(source.size()).toBe(8 * line.length));
  expect(source.messages).toHaveLength(1);
});

test('senders that stall inside large records hold up no one for long', async () => {
  const source = await tcp();
  const half = Buffer.alloc(15 * MiB, '{"');
  const stalled = await Promise.all(Array.from({ length: 2 }, () => connectTo(source.port)));
  for (const socket of stalled) socket.write(half);
  await send(source.port, '{"small":1}\n');
  await until(() => expect(source.lines()).toEqual(['{"small":1}']));
  await until(() => source.messages.some((message) => message.includes('while others waited for memory')));
  await send(source.port, `{"large":"${'x'.repeat(MiB)}"}\n`);
  await until(() => expect(source.lines().some((line) => line.startsWith('{"large"'))).toBe(true));
});

test('at maxConnections, an idle connection gives way to a new one', async () => {
  const source = await tcp({ maxConnections: 1 });
  const idle = await connectTo(source.port);
  // Until the first has been seen to be idle, newcomers are refused.
  await until(async () => {
    await send(source.port, '{"new":1}\n');
    return source.size() > 0;
  });
  await closed(idle);
  expect(source.messages[1]).toContain('its limit of 1 connection');
});

test('a steady sender that leaves by a reset has had all its lines read', async () => {
  const source = await tcp();
  const socket = await connectTo(source.port);
  const lines = Array.from({ length: 150 }, (_, n) => `{"n":${n}}`);
  // A small write waits in the sender's system until the one before it is acknowledged, and a reset discards it.
  for (const line of lines) {
    socket.write(`${line}\n`);
    await sleep(1);
    await nextTurn();
  }
  socket.resetAndDestroy();
  await source.stop();
  expect(source.lines()).toEqual(lines);
});

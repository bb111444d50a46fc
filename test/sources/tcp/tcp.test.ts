import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../../support/certificates.js';
import { linesOf, ndjson, runCli, scratch, textOf, until } from '../../support/index.js';
import { closed, configFor, connectTo, daemonWith, send } from '../listening.js';

test('connections that talk at once keep their records whole and in order', async () => {
  const daemon = await daemonWith({ type: 'tcp' });
  const sent = ['a', 'b', 'c'].map((system) =>
    ndjson(Array.from({ length: 20_000 }, (_, n) => ({ system, n }))),
  );
  await Promise.all(sent.map((text) => send(daemon.port, text)));
  const lines = await daemon.lines(60_000);
  const from = (system: string) => `${lines.filter((line) => line.includes(`"${system}"`)).join('\n')}\n`;
  expect(['a', 'b', 'c'].map(from)).toEqual(sent);
});

test('a whole object needs no newline, and text is taken when its connection ends', async () => {
  const daemon = await daemonWith({ type: 'tcp', defaults: { system: 'edge' } });
  const socket = await connectTo(daemon.port);
  socket.write('{"level":50}');
  await daemon.lines(1);
  socket.end('\nWARN bye');
  expect(await daemon.keys(2)).toEqual(['edge.error.common', 'edge.warn.common']);
});

test('a line over maxRecord becomes a dead letter, and its remainder no record', async () => {
  const daemon = await daemonWith({ type: 'tcp', maxRecord: '1KiB' });
  await send(daemon.port, `${'x'.repeat(300_000)}{"rest":1}\n{"next":1}\n`);
  expect(await daemon.lines(1)).toEqual(['{"next":1}']);
  const dead = await runCli(['dead', 'list'], { cwd: daemon.cwd });
  expect(dead.stdout).toMatch(/127\.0\.0\.1:\d+: the record at byte 0 is over maxRecord/);
});

test('at a stop, a sender is told, and what it sends until it leaves is kept', async () => {
  const daemon = await daemonWith({ type: 'tcp' });
  const [talker] = [await connectTo(daemon.port, true), await connectTo(daemon.port, true)];
  talker.write('{"n":1}\n{"n"');
  talker.on('end', () => talker.end(':2}\n'));
  await daemon.lines(1);
  expect((await daemon.stop()).code).toBe(0);
  expect(linesOf(daemon.cwd, 'out.log')).toEqual(['{"n":1}', '{"n":2}']);
});

test.each([
  ['HTTP', 'POST /logs HTTP/1.1\r\nHost: localhost\r\nOrigin: https://a.example\r\n\r\n{"a":1}\n'],
  ['HTTP', `POST /${'a'.repeat(100_000)} HTTP/1.1\r\nHost: localhost\r\n\r\n{"a":1}\n`],
  ['TLS', Buffer.from('160301000501000001000a', 'hex')],
])('a client that speaks %s is closed and named', async (protocol, bytes) => {
  const daemon = await daemonWith({ type: 'tcp' });
  await send(daemon.port, bytes);
  await send(daemon.port, '{"ok":1}\n');
  expect(await daemon.lines(1)).toEqual(['{"ok":1}']);
  expect(daemon.output.stderr).toContain(`it speaks ${protocol}`);
});

test('with "tls.ca", only a client with a certificate is heard', async () => {
  const cwd = scratch();
  const { ca } = makeCertificates(cwd);
  const daemon = await daemonWith(
    { type: 'tcp', tls: { cert: 'server.pem', key: 'server.key', ca: 'ca.pem' } },
    cwd,
  );
  const sendAs = (identity: object, line: string) =>
    closed(
      connect({ port: daemon.port, host: '127.0.0.1', ca, ...identity })
        .on('error', () => {})
        .resume()
        .end(line),
    );
  await sendAs({}, '{"from":"stranger"}\n');
  await sendAs({ cert: textOf(cwd, 'client.pem'), key: textOf(cwd, 'client.key') }, '{"from":"client"}\n');
  expect(await daemon.lines(1)).toEqual(['{"from":"client"}']);
  await until(() => expect(daemon.output.stderr).toMatch(/TLS with .* failed: .*certificate/));
});

test('a TLS sender of many small records is kept up with', async () => {
  const cwd = scratch();
  const { ca } = makeCertificates(cwd);
  const daemon = await daemonWith({ type: 'tcp', tls: { cert: 'server.pem', key: 'server.key' } }, cwd);
  const socket = connect({ port: daemon.port, host: '127.0.0.1', ca }).on('error', () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, 'secureConnect');
  // Each write is a TLS record of its own.
  const lines = Array.from({ length: 6000 }, (_, n) => `{"n":${n}}`);
  for (const [n, line] of lines.entries()) {
    await new Promise((resolve) => socket.write(`${line}\n`, resolve));
    if (n % 100 === 0) await sleep(2);
  }
  expect(await daemon.lines(lines.length)).toEqual(lines);
});

test('a port that is taken, or a missing certificate, stops the start with the cause', async () => {
  const { port } = await daemonWith({ type: 'tcp' });
  const start = (source: object) =>
    runCli(['run'], { cwd: scratch({ 'topiclog.yaml': configFor({ type: 'tcp', ...source }) }) });
  expect(await start({ listen: port })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`cannot listen on 127.0.0.1:${port}: the port is taken`),
  });
  expect((await start({ listen: 0, tls: { cert: 'no.pem', key: 'no.key' } })).stderr).toContain('no.pem');
});

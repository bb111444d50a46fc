// The real daemon, under a real limit on open files and with its peak memory read from the kernel.
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { KiB, MiB } from '../../../src/support/units.js';
import { ask } from '../../admin/support.js';
import { makeCertificates } from '../../support/certificates.js';
import { BIN, linesOf, runCli, scratch, startProcess, textOf, until } from '../../support/index.js';
import { connectTo } from '../listening.js';

const TLS = { cert: 'server.pem', key: 'server.key' };
const LINE = `{"msg":"${'x'.repeat(1013)}"}\n`;

async function startLimited(openFiles: number, sources: object[], more = {}) {
  const config = {
    sources: Object.fromEntries(sources.map((source, index) => [`in${index}`, { listen: 0, ...source }])),
    queues: { all: { bindings: ['#'], sinks: { file: { type: 'disk', path: 'out/{system}.log' } } } },
    ...more,
  };
  const cwd = scratch({ 'topiclog.yaml': JSON.stringify(config) });
  const { ca } = makeCertificates(cwd);
  const command = `ulimit -n ${openFiles} && exec "$0" "$1" run`;
  const daemon = startProcess('sh', ['-c', command, process.execPath, BIN], { cwd });
  await until(() => expect(daemon.output.stderr).toContain('topiclog: running'));
  const ports = [...daemon.output.stderr.matchAll(/listens on \S+:(\d+)/g)].map(([, port]) => Number(port));
  return {
    ...daemon,
    cwd,
    ca,
    ports,
    delivered: () => statSync(join(cwd, 'out/app.log')).size,
    peakMiB: () => Number(/VmHWM:\s+(\d+)/.exec(textOf(`/proc/${daemon.child.pid}/status`))?.[1]) / KiB,
  };
}

const connectMany = (count: number, port: number) =>
  Promise.all(Array.from({ length: count }, () => connectTo(port).catch(() => undefined)));

test('idle connections on every port leave the spool, the sinks and other senders their descriptors', async () => {
  const sources = [{ type: 'tcp' }, { type: 'syslog' }, { type: 'http' }, { type: 'tcp', tls: TLS }];
  const daemon = await startLimited(256, sources, { admin: { listen: 0 } });
  const { cwd, ca, ports } = daemon;
  const [tcp, syslog, http, tls, admin] = ports;
  for (const port of ports) await connectMany(300, port);

  // A crowd counts as idle only once it has had time to speak. Until then a sender may be refused, and tries again.
  // It does not use fetch, whose first call in Node 20 never settles if the connection is closed at once.
  const host = '127.0.0.1';
  const systems = Array.from({ length: 100 }, (_, index) => `s${index}`);
  const body = systems.map((system) => `{"system":"${system}"}\n`).join('');
  expect((await until(() => ask(`http://${host}:${admin}/healthz`))).status).toBe(200);
  expect((await until(() => ask(`http://${host}:${http}/logs`, { method: 'POST' }, body))).status).toBe(204);
  const sendOn = (socket: Socket, line: string) => once(socket.resume().end(line), 'close');
  await until(() => sendOn(connect(tcp, host), '{"system":"viaTcp"}\n'));
  await until(() => sendOn(connect(syslog, host), '<13>viaSyslog: hello\n'));
  await until(() => sendOn(connectTls({ port: tls, host, ca }), '{"system":"viaTls"}\n'));
  for (const system of [...systems, 'viaTcp', 'viaSyslog', 'viaTls'])
    await until(() => expect(linesOf(cwd, `out/${system}.log`)).toHaveLength(1));
  expect((await runCli(['status'], { cwd })).code).toBe(0);
  expect(daemon.output.stderr).toContain('closed the idle connection');
  expect(daemon.output.stderr).not.toContain('EMFILE');
});

test('a TLS sender whose idle connection gives way is reset, so that its next write cannot seem to succeed', async () => {
  const { ca, ports } = await startLimited(256, [{ type: 'tcp', tls: TLS, maxConnections: 1 }]);
  const idle = connectTls({ port: ports[0], host: '127.0.0.1', ca }).resume();
  onTestFinished(() => void idle.destroy());
  await once(idle, 'secureConnect');
  const failed = once(idle, 'error');
  await until(async () => (await connectMany(1, ports[0])) && idle.destroyed);
  expect((await failed)[0].code).toBe('ECONNRESET');
});

test('thousands of senders that all burst at once lose nothing, in bounded memory', async () => {
  const daemon = await startLimited(4096, [{ type: 'tcp' }]);
  const sockets = [];
  for (let round = 0; round < 10; round++) sockets.push(...(await connectMany(250, daemon.ports[0])));
  for (const socket of sockets) socket?.write(LINE);
  await until(() => expect(daemon.delivered()).toBe(sockets.length * LINE.length));
  // While it is stopped, every socket gets a whole chunk for it to read in one turn.
  daemon.child.kill('SIGSTOP');
  const burst = Buffer.from(LINE.repeat(64));
  for (const socket of sockets) socket?.end(burst);
  daemon.child.kill('SIGCONT');
  await until(() => expect(daemon.delivered()).toBe(sockets.length * 65 * LINE.length));
  expect(daemon.peakMiB()).toBeLessThan(240);
});

test('large gzip bodies to several sources take turns in one budget', async () => {
  const daemon = await startLimited(1024, [{ type: 'http' }, { type: 'http' }, { type: 'http' }]);
  const body = gzipSync(Buffer.alloc(60 * MiB, LINE), { level: 1 });
  const headers = { 'content-encoding': 'gzip' };
  const answers = await Promise.all(
    [...daemon.ports, ...daemon.ports].map((port) =>
      fetch(`http://127.0.0.1:${port}/logs`, { method: 'POST', body, headers }),
    ),
  );
  expect(answers.map(({ status }) => status)).toEqual(Array(6).fill(204));
  expect(daemon.peakMiB()).toBeLessThan(320);
});

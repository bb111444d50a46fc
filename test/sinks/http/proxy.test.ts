// The collectors' names end in .test, which no resolver knows: only the proxy, on loopback, can lead to them.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { proxyFor } from '../../../sinks/http/proxy.js';
import { makeCertificates } from '../../support/certificates.js';
import { startCollector } from '../../support/collector.js';
import { freePort, runCli, scratch } from '../../support/index.js';
import { DELIVERED, openHttpSink, reasonOf } from './open.js';

const LOGIN = 'ann:p%40ssword';
const BASIC = `Basic ${btoa('ann:p@ssword')}`;

function useEnvironment(variables: Record<string, string>) {
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy'])
    for (const spelling of [name, name.toUpperCase()]) vi.stubEnv(spelling, variables[spelling]);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** It wants `LOGIN`, and leads every request to the collector at `origin`. */
async function startProxy(origin: string, { silent = false } = {}) {
  const collector = { host: '127.0.0.1', port: Number(new URL(origin).port) };
  const asked: string[] = [];
  const tunnels: Socket[] = [];
  const admits = ({ method, url, headers }: IncomingMessage) => {
    asked.push(`${method} ${url}`);
    return headers['proxy-authorization'] === BASIC;
  };
  const forward = (incoming: IncomingMessage, response: ServerResponse) => {
    const { 'proxy-authorization': login = '', ...headers } = incoming.headers;
    if (!admits(incoming)) return response.writeHead(407).end(`no ${login} or ${atob(login.slice(6))}`);
    const path = incoming.url?.replace(/^http:\/\/[^/]+/, '');
    incoming.pipe(
      request({ ...collector, method: 'POST', path, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode ?? 0)),
      ),
    );
  };
  const server = createServer(forward).on('connect', (incoming, socket: Socket) => {
    tunnels.push(socket.on('error', () => {}));
    if (!admits(incoming)) return socket.end('HTTP/1.1 407 No\r\n\r\n');
    if (silent) return;
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    socket.pipe(connect(collector).on('error', () => {})).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of tunnels) socket.destroy();
    server.close().closeAllConnections();
  });
  return { asked, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

async function secureCollector(proxyOptions = {}) {
  const baseDir = scratch();
  const collector = await startCollector(undefined, { tls: makeCertificates(baseDir, 'DNS:logs.test') });
  const open = (options = {}) =>
    openHttpSink({ url: 'https://logs.test/in', tls: { ca: 'ca.pem' }, ...options }, { baseDir });
  return { collector, open, proxy: await startProxy(collector.origin, proxyOptions) };
}

test('the command sends a plain request through HTTP_PROXY', async () => {
  const collector = await startCollector();
  const proxy = await startProxy(collector.origin);
  useEnvironment({ HTTP_PROXY: `http://${LOGIN}@${proxy.host}` });
  const sinks = { out: { type: 'http', url: 'http://bob:pw@logs.test:8080/in?tenant=7' } };
  const cwd = scratch({
    'topiclog.yaml': JSON.stringify({ queues: { all: { bindings: ['#'], sinks } } }),
    'in.log': '{"n":1}\n',
  });
  expect(await runCli(['run', '--once', 'in.log'], { cwd })).toMatchObject({ code: 0 });
  expect(proxy.asked).toEqual(['POST http://logs.test:8080/in?tenant=7']);
  expect(collector.requests).toMatchObject([
    { text: '{"n":1}\n', headers: { host: 'logs.test:8080', authorization: `Basic ${btoa('bob:pw')}` } },
  ]);
});

test("https goes through one tunnel, and the collector never sees the proxy's password", async () => {
  const { collector, proxy, open } = await secureCollector();
  useEnvironment({ HTTPS_PROXY: `${LOGIN}@${proxy.host}` });
  const { send } = await open();
  expect([await send(), await send()]).toEqual([DELIVERED, DELIVERED]);
  expect(proxy.asked).toEqual(['CONNECT logs.test:443']);
  expect(collector.requests[0].path).toBe('/in');
  expect(collector.requests[0].headers).not.toHaveProperty('proxy-authorization');
});

test("the collector's certificate is checked at the far end of the tunnel", async () => {
  const { collector, proxy, open } = await secureCollector();
  useEnvironment({ HTTPS_PROXY: `http://${LOGIN}@${proxy.host}` });
  expect(reasonOf(await (await open({ tls: undefined })).send())).toContain('set tls.ca');
  for (const url of ['https://other.test', 'https://192.0.2.1'])
    expect(reasonOf(await (await open({ url })).send())).toContain('tls.servername');
  expect(collector.requests).toEqual([]);
});

test('a proxy that refuses the login is named, without the password, and the batch is kept', async () => {
  const { proxy, open } = await secureCollector();
  const wrong = `http://ann:wrong-secret@${proxy.host}`;
  useEnvironment({ HTTP_PROXY: wrong, HTTPS_PROXY: wrong });
  const through = `logs.test (through the proxy ${proxy.host})`;
  expect(await (await open()).send()).toEqual({
    kind: 'retry',
    reason: `${through}: the tunnel was refused with 407 Proxy Authentication Required (check the credentials in HTTPS_PROXY)`,
  });
  expect(await (await openHttpSink({ url: 'http://logs.test' })).send()).toEqual({
    kind: 'retry',
    reason: `${through} answered 407 Proxy Authentication Required (check the credentials in HTTP_PROXY): no Basic *** or ***:***`,
  });
});

test('a proxy that is down or silent is retried', async () => {
  const { proxy, open } = await secureCollector({ silent: true });
  useEnvironment({ HTTPS_PROXY: `http://${LOGIN}@${proxy.host}` });
  expect(reasonOf(await (await open({ timeout: '200ms' })).send())).toContain('no whole answer within 200ms');
  useEnvironment({ HTTPS_PROXY: `127.0.0.1:${await freePort()}` });
  expect(reasonOf(await (await open()).send())).toMatch(/through the proxy .*ECONNREFUSED/);
});

test.each([
  ['http://localhost:3100', '', false],
  ['http://127.0.0.2', '', false],
  ['http://[::1]:3100', '', false],
  ['http://logs.test', '', true],
  ['http://logs.test.', '', true],
  ['http://logs.test.', 'logs.test', false],
  ['http://logs.test', 'logs.test.', false],
  ['http://logs.test', '*', false],
  ['http://logs.test', 'other.test, LOGS.test', false],
  ['http://eu.logs.test', 'logs.test', false],
  ['http://eu.logs.test', '*.logs.test', false],
  ['http://logs.test', '.logs.test', false],
  ['http://blogs.test', 'logs.test,', true],
  ['http://logs.test', 'logs.test:80', false],
  ['http://logs.test', 'logs.test:8080', true],
  ['http://192.0.2.7', '192.0.2.0/24', false],
  ['http://192.0.2.7', '192.0.2.8,192.0.2.0/,192.0.2.0/99,2.7,2001:db8::/32', true],
  ['http://[2001:db8::1]', '2001:db8:0::1', false],
  ['http://[2001:db8::1]', '[2001:db8::1]:80', false],
  ['http://[2001:db8::1]', '2001:db8::/32', false],
  ['https://logs.test', '', false],
])('with HTTP_PROXY, %s under NO_PROXY=%j is proxied: %s', (url, NO_PROXY, proxied) => {
  expect(proxyFor(new URL(url), { HTTP_PROXY: 'proxy.test:3128', NO_PROXY }) !== undefined).toBe(proxied);
});

test('a lower-case variable comes first, and one that is no address is refused without being shown', () => {
  const proxyOf = (env: NodeJS.ProcessEnv) => proxyFor(new URL('http://logs.test'), env)?.url.host;
  expect(proxyOf({ http_proxy: 'lower.test', HTTP_PROXY: 'upper.test' })).toBe('lower.test');
  for (const HTTP_PROXY of [
    'socks5://ann:secret@proxy.test',
    'http://ann:12/secret@proxy.test',
    'http://CORP\\ann:secret@proxy.test',
  ])
    expect(() => proxyOf({ HTTP_PROXY })).toThrow(/^HTTP_PROXY is not (?!.*secret)/);
});

import { text } from 'node:stream/consumers';
import { afterEach, expect, test, vi } from 'vitest';
import { Login } from '../../src/admin/login.js';
import { startCollector } from '../support/collector.js';
import { freePort, recordingReporter, runCli, until } from '../support/index.js';
import { ADMIN, ask, KEEP, PASSWORD, shipTo, startAdmin } from './support.js';

afterEach(() => vi.useRealTimers());

test('every call needs a session, and logging out ends it and its tail', async () => {
  const { call, post, logIn } = await startAdmin();
  for (const name of [
    'snapshot',
    'tail',
    'search',
    'route',
    'deadLetters',
    'replay',
    'pause',
    'bind',
    'logout',
  ])
    expect((await call(name)).status).toBe(401);
  expect([await logIn('wrong'), await logIn('')]).toEqual([401, 401]);
  await logIn();
  const tail = text(await post('tail', { patterns: ['#'] }));
  await call('logout');
  expect(JSON.parse(await tail).records).toEqual([]);
  expect((await call('snapshot', { since: 0 })).status).toBe(401);
});

test('wrong passwords that come together are still counted one by one', async () => {
  const { call, logIn } = await startAdmin();
  const answers = await Promise.all(Array.from({ length: 12 }, () => call('login', { password: 'wrong' })));
  expect(answers.filter(({ status }) => status === 401)).toHaveLength(5);
  expect(await logIn()).toBe(429);
});

test('the brake holds each address and all together, for a minute; a session lasts 12 idle hours', () => {
  vi.useFakeTimers();
  const login = new Login('right', recordingReporter().report);
  const guess = (client: string) => expect(() => login.enter('wrong', client)).toThrow('is wrong');
  for (let count = 0; count < 5; count++) guess('a');
  expect(() => login.enter('right', 'a')).toThrow('try again in 60 s');
  const token = login.enter('right', 'b');
  for (let count = 0; count < 55; count++) guess(`other ${count}`);
  expect(() => login.enter('right', 'b')).toThrow('too many');
  vi.advanceTimersByTime(60_000);
  expect(login.enter('right', 'a')).not.toBe(token);
  expect(login.resume(token).ended.aborted).toBe(false);
  vi.advanceTimersByTime(12 * 3600_000 + 1);
  expect(() => login.resume(token)).toThrow('log in');
});

test('only known names and addresses pass as the host, and only our own origin may call', async () => {
  const { url, call } = await startAdmin(
    `admin: { listen: 0, password: ${PASSWORD}, hosts: [Logs.example] }\n${KEEP}`,
  );
  const statusAs = async (host: string, path = '/') => (await ask(url + path, { headers: { host } })).status;
  for (const host of ['localhost:1', '[::1]:80', '10.1.2.3:9000', 'logs.example', 'LOGS.example.:443'])
    expect(await statusAs(host), host).toBe(200);
  for (const host of ['other.example', '127.0.0.1.other.example', 'logs.example.other.example'])
    expect([await statusAs(host), await statusAs(host, '/metrics')], host).toEqual([403, 403]);

  const cases: [Record<string, string>, number][] = [
    [{ origin: url }, 200],
    [{ origin: 'http://logs.example' }, 200],
    [{ origin: 'https://proxy.example', 'sec-fetch-site': 'same-origin' }, 200],
    [{ origin: 'https://other.example' }, 403],
    [{ origin: 'http://127.0.0.1:1' }, 403],
    [{ origin: 'null' }, 403],
    [{ 'sec-fetch-site': 'same-site' }, 403],
    [{ 'content-type': 'text/plain' }, 415],
  ];
  for (const [headers, status] of cases)
    expect((await call('login', { password: PASSWORD }, headers)).status, JSON.stringify(headers)).toBe(
      status,
    );
});

test('beyond loopback, probes may use any name, but the console may not', async () => {
  const { url } = await startAdmin(`admin: { listen: "0.0.0.0:0", password: ${PASSWORD} }\n${KEEP}`);
  const statusOf = async (path: string) =>
    (await ask(url.replace('0.0.0.0', '127.0.0.1') + path, { headers: { host: 'topiclog.logging.svc' } }))
      .status;
  expect(await Promise.all(['/healthz', '/metrics', '/'].map(statusOf))).toEqual([200, 200, 403]);
});

test('bad requests get a reason, and the page a strict policy', async () => {
  const { url, call, logIn } = await startAdmin();
  await logIn();
  const json = { method: 'POST', headers: { 'content-type': 'application/json' } };
  expect((await ask(`${url}/api/login`, json, '{')).status).toBe(400);
  expect(
    (await ask(`${url}/api/login`, { ...json, headers: { ...json.headers, 'content-length': 1e9 } })).status,
  ).toBe(413);
  expect((await ask(`${url}/api/login`)).status).toBe(405);
  expect((await ask(url, { path: '/../cli.js' })).status).toBe(404);
  expect((await call('constructor')).status).toBe(404);
  expect((await call('pause', { sink: 1 })).status).toBe(400);
  expect(await call('pause', { sink: 'no/such', paused: true })).toMatchObject({
    status: 400,
    body: { error: expect.stringContaining('no/such') },
  });
  expect((await ask(url)).headers['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self';/,
  );
});

test('no secret of the config is shown, though a collector echoes it', async () => {
  const collector = await startCollector(({ path, headers }) => ({
    status: 401,
    body: `${path} ${headers.authorization} ${headers['x-key']}`,
  }));
  const target = `${collector.origin.replace('//', '//user:SECRET1@')}/SECRET2aaaaaaaaaaaaaaaaaaaa?key=SECRET3`;
  const config = `${ADMIN.replace(PASSWORD, 'SECRET4')}sources:
  web: { type: http, listen: 0 }
  guarded: { type: http, listen: 0, token: SECRET5 }
${KEEP}${shipTo(target, `, headers: { x-key: "\${KEY}" }`)}      broker: { type: amqp, url: "amqp://user:SECRET7@127.0.0.1:${await freePort()}" }
`;
  const { cwd, daemon, url, send, logIn, snapshot } = await startAdmin(config, {}, { KEY: 'SECRET6' });
  await logIn('SECRET4');
  await send({ system: 'biz' });
  await until(async () => JSON.parse((await ask(`${url}/healthz`)).text).failing.length === 2);
  const unguarded = (await ask(`${url}/healthz`)).text + (await ask(`${url}/metrics`)).text;
  const page = JSON.stringify(await snapshot());
  const { stdout } = await runCli(['status', '--json'], { cwd, env: { KEY: 'SECRET6' } });
  expect(page).toContain('answered 401');
  expect(unguarded + page + stdout + daemon.output.stderr).not.toContain('SECRET');
  for (const detail of [cwd, '127.0.0.1', 'biz.info']) expect(unguarded).not.toContain(detail);
});

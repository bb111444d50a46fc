import { expect, test } from 'vitest';
import { type Reply, startCollector } from '../../support/collector.js';
import { openHttpSink, reasonOf } from './open.js';

async function outcomeFor(reply: Reply, options = {}) {
  const { url } = await startCollector(() => reply);
  return (await openHttpSink({ url, ...options })).send([{ time: Date.now() }]);
}

test.each([
  ['delivered', [200, 201, 202, 204]],
  ['retry', [408, 429, 500, 502, 503, 504]],
  ['retry', [301, 302, 307, 401, 403, 404, 405, 415]],
  ['too-large', [413]],
  ['refused', [400, 422]],
])('the outcome is %s for %j', async (kind, statuses) => {
  for (const status of statuses) expect((await outcomeFor(status)).kind, `${status}`).toBe(kind);
});

test("retry.on and retry.reject come before all other rules, a format's too", async () => {
  const retry = { on: [400, 500], reject: [503] };
  expect((await outcomeFor(400, { retry })).kind).toBe('retry');
  expect((await outcomeFor(503, { retry })).kind).toBe('rejected');
  expect((await outcomeFor({ status: 500, body: {} }, { retry, format: 'otlp' })).kind).toBe('retry');
});

test.each(['loki', 'elasticsearch', 'otlp', 'splunk', 'datadog'])(
  'a web page is no success for %s, though its status is 200',
  async (format) => {
    const body = '\n<?xml version="1.0"?><html><title>Sign in</title>';
    expect(await outcomeFor({ status: 200, body }, { format })).toEqual({
      kind: 'retry',
      reason: expect.stringMatching(/200 OK \(a web page; check the URL\): Sign in$/),
    });
  },
);

test('Retry-After is read as seconds or as a date, and otherwise ignored', async () => {
  const after = (value: string) => outcomeFor({ status: 429, headers: { 'retry-after': value } });
  expect(await after('7')).toMatchObject({ kind: 'retry', afterMs: 7000 });
  const inAnHour = new Date(Date.now() + 3_600_000).toUTCString();
  expect(await after(inAnHour)).toMatchObject({ afterMs: expect.closeTo(3_600_000, -5) });
  for (const value of ['soon', '-5', new Date(0).toUTCString()])
    expect(await after(value)).not.toHaveProperty('afterMs');
});

test('a redirect is named and not followed', async () => {
  const elsewhere = await startCollector();
  const outcome = await outcomeFor({ status: 307, headers: { location: `${elsewhere.url}?ticket=abc` } });
  expect(reasonOf(outcome)).toContain(`redirects are not followed; it points to ${elsewhere.url})`);
  expect(elsewhere.requests).toEqual([]);
});

test("a reason is one harmless line, with the collector's words or its page's title", async () => {
  expect(reasonOf(await outcomeFor({ status: 400, body: 'bad\n  line \x1b[2J' }))).toMatch(
    /^127\.0\.0\.1:\d+ answered 400 Bad Request: bad line \\u001b\[2J$/,
  );
  const page = {
    status: 404,
    headers: { 'content-type': 'text/html' },
    body: '<html><title>No such app</title><p>…',
  };
  expect(reasonOf(await outcomeFor(page))).toMatch(/404 Not Found \(check the URL's path\): No such app$/);
});

test('a reason holds no secret that the collector echoes', async () => {
  const { origin } = await startCollector(({ path, headers }) => {
    const basic = atob(String(headers.authorization).slice('Basic '.length));
    const bare = String(headers['x-auth']).slice('Bearer '.length);
    return { status: 401, body: { path, basic, bare, a: headers.authorization, k: headers['x-key'] } };
  });
  const { send } = await openHttpSink({
    url: `${origin.replace('//', '//ann:pw1@')}/in/0123456789abcdefghijklmn?token=query%2Fsecret`,
    headers: { 'X-Auth': 'Bearer bearer.secret', 'X-Key': 'quoted"secret' },
  });
  expect(reasonOf(await send()).split('credentials): ')[1]).toBe(
    '{"path":"/in/***?token=***","basic":"***:***","bare":"***","a":"Basic ***","k":"***"}',
  );
});

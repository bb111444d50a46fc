// Runs each config in docs/coming-from-vector-and-fluent-bit.md, with its paths and its port moved.
import { expect, test } from 'vitest';
import { startLoki } from '../sinks/http/formats/loki-stand-in.js';
import { linesOf, ROOT, runCli, scratch, textOf } from '../support/index.js';

const page = textOf(ROOT, 'docs/coming-from-vector-and-fluent-bit.md');
const [web, jobs, ...others] = Array.from(page.matchAll(/```yaml\n(.*?)```/gs), ([, text]) =>
  text.replace(/\/var\/log\/(nginx\/)?/, ''),
);

test('the page has no config that is not tried here', () => expect(others).toEqual([]));

test('the access log', async () => {
  const loki = await startLoki();
  const [, day, month, year, clock] = new Date().toUTCString().split(' ');
  const line = (path: string, status: number) =>
    `192.0.2.1 - ann [${day}/${month}/${year}:${clock} +0000] "GET ${path} HTTP/1.1" ${status} 12 "-" "curl/8.5.0"\n`;
  const cwd = scratch({
    'topiclog.yaml': web.replace('http://127.0.0.1:3100', loki.origin),
    'access.log': line('/health', 200) + line('/', 200) + line('/pay?to=ann%40example.com', 502),
  });
  expect((await runCli(['run', '--once'], { cwd })).code).toBe(0);
  const errors = linesOf(cwd, 'errors.log').map((each) => JSON.parse(each));
  expect(errors).toMatchObject([{ path: '/pay?to=[Redacted]', status: 502, env: 'prod' }]);
  expect(errors[0]).not.toHaveProperty('user');
  const streams = loki.requests.flatMap(({ text }) => JSON.parse(text).streams);
  expect(
    streams
      .map(({ stream: { system, level, env }, values }) => `${system} ${level} ${env} ${values.length}`)
      .sort(),
  ).toEqual(['web error prod 1', 'web info prod 1']);
});

test('your own parser', async () => {
  const cwd = scratch({
    'topiclog.yaml': jobs,
    'jobs.log': '04.03.2026 10:00:00 INFO backup took 2500 ms\n04.03.2026 10:00:01 WARN mail took 7 ms\n',
  });
  expect((await runCli(['check', '--strict'], { cwd })).code).toBe(0);
  const { stdout } = await runCli(['run', '--once'], { cwd });
  const [slow, ...more] = linesOf(cwd, 'slow/backup.log').map((each) => JSON.parse(each));
  expect([slow.ms, new Date(slow.time).toISOString(), more]).toEqual([2500, '2026-03-04T09:00:00.000Z', []]);
  expect(JSON.parse(stdout)).toMatchObject({ system: 'mail', ms: 7 });
});

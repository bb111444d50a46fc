import { expect, test } from 'vitest';
import { runCli, scratch } from '../../support/index.js';

const config = (rest: object) =>
  scratch({
    'topiclog.yaml': JSON.stringify({
      sources: {
        all: { type: 'journald', directory: 'journal' },
        web: { type: 'journald', directory: 'journal', units: 'nginx', format: 'nginx' },
        some: { type: 'journald', directory: 'journal', units: ['worker@*', 'a\\x2db*', 'db.slice'] },
      },
      queues: { all: { bindings: ['#'], sinks: { screen: { type: 'console' } } } },
      ...rest,
    }),
  });

test("a config's tests take entries and printed lines", async () => {
  const printed = { PRIORITY: '6', _TRANSPORT: 'stdout', _SYSTEMD_UNIT: 'worker@2.service' };
  const docker = {
    PRIORITY: '3',
    CONTAINER_ID: 'c0ffee',
    CONTAINER_NAME: 'shop',
    _SYSTEMD_UNIT: 'docker.service',
  };
  const access = '10.0.0.1 - - [04/Mar/2026:05:06:07 +0000] "GET /a HTTP/1.1" 502 7 "-" "curl"';
  const tests = [
    ['all', { ...printed, MESSAGE: 'ERROR no disk' }, 'worker.error'],
    ['all', { ...printed, MESSAGE: 'started' }, 'worker.info'],
    ['all', { ...printed, MESSAGE: '{"level":40,"name":"pay"}' }, 'pay.warn'],
    ['all', { ...printed, PRIORITY: '2', MESSAGE: 'INFO told by a prefix' }, 'worker.fatal'],
    ['all', { ...docker, MESSAGE: 'INFO on stderr' }, 'shop.info'],
    [
      'all',
      { MESSAGE: [104, 105], PRIORITY: '7', SYSLOG_IDENTIFIER: 'su', _SYSTEMD_UNIT: 'session-4.scope' },
      'su.debug',
    ],
    ['web', access, 'nginx.error'],
    ['some', { ...printed, MESSAGE: 'a' }, 'worker.info'],
    ['some', { MESSAGE: 'a', _SYSTEMD_UNIT: 'a\\x2db1.mount', _COMM: 'mount' }, 'mount.info'],
    ['some', { MESSAGE: 'a', _SYSTEMD_UNIT: 'pg.service', _SYSTEMD_SLICE: 'db.slice' }, 'pg.info'],
  ].map(([source, record, key]) => ({ source, record, key: `${key}.common`, queues: ['all'] }));
  expect(await runCli(['check'], { cwd: config({ tests }) })).toMatchObject({ code: 0, stderr: '' });
});

test('route says so when the units leave an entry out', async () => {
  const entry = JSON.stringify({
    MESSAGE: 'a',
    _PID: '9',
    UNIT: 'nginx.service',
    _SYSTEMD_UNIT: 'ssh.service',
  });
  const { code, stderr } = await runCli(['route', '--source', 'web', entry], { cwd: config({}) });
  expect(stderr).toContain('the source does not read this entry');
  expect(code).not.toBe(0);
});

test('a missing journalctl is named', async () => {
  const cwd = config({});
  const { code, stderr } = await runCli(['run', '--once'], { cwd, env: { PATH: cwd } });
  expect(stderr).toContain('cannot run journalctl: it is not on the PATH');
  expect(code).toBe(1);
});

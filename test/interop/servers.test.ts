// Debian's nginx, PostgreSQL, Redis and rsyslog write their logs, and the real command reads them.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, scratch, startProcess, textOf, until } from '../support/index.js';
import { startNginx } from './nginx.js';
import { ELSEWHERE, readLogs } from './read-logs.js';

const env = { PATH: `${process.env.PATH}:/usr/sbin`, TZ: ELSEWHERE };

test("nginx's access and error logs", async () => {
  const [cwd, port, closedPort] = [scratch(), await freePort(), await freePort()];
  const began = Date.now();
  const nginx = await startNginx(
    cwd,
    `log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                     '"$http_referer" "$http_user_agent" "$http_x_forwarded_for" $request_time';
     server {
       listen 127.0.0.1:${port}; server_name shop;
       location / { return 200 hello; }
       location /pay { proxy_pass http://127.0.0.1:${closedPort}; }
       location /gone { access_log access.log main; return 410; }
     }`,
    env,
  );
  const send = (bytes: string | Buffer) => {
    const socket = connect(port, '127.0.0.1');
    socket.write(bytes);
    return text(socket);
  };
  const get = (path: string, ...headers: string[]) =>
    send([`GET ${path} HTTP/1.0`, ...headers, '', ''].join('\r\n'));
  const [agent, user] = ['naïve" "x\\","status":1', 'a b [c] "d'];
  await get('/café?a=1', `User-Agent: ${agent}`, `Authorization: Basic ${btoa(`${user}:secret`)}`);
  await get('/pay/7', 'Host: shop', 'Referer: http://shop/a "b"');
  await get('/gone', 'X-Forwarded-For: 192.0.2.1, 192.0.2.2');
  await send(Buffer.from([0x16, 3, 1, 0xfc]));
  await nginx.stop('SIGQUIT');

  const { records } = await readLogs(cwd, { paths: ['access.log'], format: 'nginx' }, began);
  expect(records).toMatchObject([
    {
      logKey: 'app.info.common',
      client: '127.0.0.1',
      user,
      method: 'GET',
      path: '/café?a=1',
      bytes: 5,
      agent,
    },
    {
      logKey: 'app.error.common',
      path: '/pay/7',
      protocol: 'HTTP/1.0',
      status: 502,
      referer: 'http://shop/a "b"',
    },
    { logKey: 'app.warn.common', forwardedFor: '192.0.2.1, 192.0.2.2', requestTime: expect.any(Number) },
    { status: 400, request: String.raw`\x16\x03\x01\xFC` },
  ]);
  expect(records[0]).toMatchObject({ status: 200 });
  expect(records[0]).not.toHaveProperty('referer');

  const errors = await readLogs(
    cwd,
    { paths: ['error.log'], format: 'nginx', time: { zone: ELSEWHERE } },
    began,
  );
  expect(errors.records.filter(({ logKey }) => logKey !== 'app.info.common')).toMatchObject([
    {
      logKey: 'app.error.common',
      pid: nginx.child.pid,
      msg: 'connect() failed (111: Connection refused) while connecting to upstream',
      client: '127.0.0.1',
      server: 'shop',
      path: '/pay/7',
      upstream: `http://127.0.0.1:${closedPort}/pay/7`,
      referer: 'http://shop/a "b"',
    },
  ]);
  expect(errors.stderr).not.toContain('do not fit');
});

test.each([
  ['upstream', '%m [%p] ', {}],
  ['Debian', '%m [%p] %q%u@%d ', { user: 'shop', database: 'postgres' }],
  [
    'pgBadger',
    '%t [%p]: user=%u,db=%d,app=%a,client=%h ',
    { user: 'shop', application: 'psql', client: '127.0.0.1' },
  ],
  ['Amazon RDS', '%t:%r:%u@%d:[%p]:', { user: 'shop', database: 'postgres', client: '127.0.0.1' }],
])("PostgreSQL's log with the prefix of %s", async (_, prefix, session) => {
  const [cwd, port] = [scratch(), await freePort()];
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql')[0], 'bin');
  chmodSync(cwd, 0o777);
  // The server will not run as root.
  const owner = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {};
  const run = (name: string, ...args: string[]) => execFileSync(join(bin, name), args, { cwd, ...owner });
  run('initdb', '-D', 'data', '-U', 'shop', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync');
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    log_line_prefix: prefix,
  };
  const lines = Object.entries({
    ...settings,
    log_timezone: 'Europe/Berlin',
    log_min_duration_statement: 200,
  });
  writeFileSync(
    join(cwd, 'data/postgresql.auto.conf'),
    lines.map(([name, value]) => `${name} = '${value}'\n`).join(''),
  );
  const began = Date.now();
  run('pg_ctl', '-D', 'data', '-l', 'server.log', 'start');
  onTestFinished(() => void run('pg_ctl', '-D', 'data', '-m', 'immediate', 'stop'));
  const psql = (statement: string, user = 'shop') =>
    spawnSync(join(bin, 'psql'), [
      '-X',
      '-h',
      '127.0.0.1',
      '-p',
      `${port}`,
      '-U',
      user,
      '-c',
      statement,
      'postgres',
    ]);
  const insert = `insert into orders\n\tvalues ('é "\\ HINT:  x'),\n('é "\\ HINT:  x')`;
  psql('create table orders (name text unique)');
  psql(insert);
  psql("do $$ begin raise warning 'low stock' using hint = 'order more'; end $$");
  psql('select pg_sleep(0.25)');
  psql('select 1', 'stranger');
  await until(() => textOf(cwd, 'server.log').includes('"stranger" does not exist'));

  const { records, stderr } = await readLogs(cwd, { paths: ['server.log'], format: 'postgres' }, began);
  expect(records[0]).toMatchObject({
    logKey: 'app.info.common',
    msg: expect.stringMatching(/^starting Postg/),
  });
  expect(records.filter(({ logKey }) => logKey !== 'app.info.common')).toMatchObject([
    {
      logKey: 'app.error.common',
      ...session,
      pid: expect.any(Number),
      msg: 'duplicate key value violates unique constraint "orders_name_key"',
      detail: 'Key (name)=(é "\\ HINT:  x) already exists.',
      statement: insert,
    },
    {
      logKey: 'app.warn.common',
      msg: 'low stock',
      hint: 'order more',
      context: expect.stringContaining('RAISE'),
    },
    { logKey: 'app.fatal.common', msg: 'role "stranger" does not exist' },
  ]);
  expect(records.find(({ msg }) => msg.includes('pg_sleep')).durationMs).toBeGreaterThan(250);
  expect(stderr).not.toContain('do not fit');
});

test("Redis's log", async () => {
  const [cwd, port] = [scratch(), await freePort()];
  const began = Date.now();
  const options = [
    '--bind',
    '127.0.0.1',
    '--port',
    `${port}`,
    '--logfile',
    'redis.log',
    '--loglevel',
    'verbose',
  ];
  const redis = startProcess('redis-server', options, { cwd, env });
  await until(() => textOf(cwd, 'redis.log').includes('Ready to accept'));
  for (const command of [['eval', 'redis.log(redis.LOG_WARNING, [[café "shut"]])', '0'], ['bgsave']])
    execFileSync('redis-cli', ['-h', '127.0.0.1', '-p', `${port}`, ...command]);
  await until(() => textOf(cwd, 'redis.log').includes('saving terminated'));
  await redis.stop();

  const source = { paths: ['redis.log'], format: 'redis', time: { zone: ELSEWHERE } };
  const { records, stderr } = await readLogs(cwd, source, began);
  const find = (start: string) => records.find(({ msg }) => msg.startsWith(start));
  const { pid } = redis.child;
  expect(find('Ready to accept')).toMatchObject({ logKey: 'app.info.common', pid, role: 'master' });
  expect(find('Accepted')).toMatchObject({ logKey: 'app.debug.common' });
  expect(find('café')).toMatchObject({ logKey: 'app.warn.common', msg: 'café "shut"' });
  expect(find('DB saved')).toMatchObject({ role: 'child' });
  expect(find('Received SIGTERM')).toMatchObject({ pid });
  expect(stderr).not.toContain('do not fit');
});

test.each(['RSYSLOG_FileFormat', 'RSYSLOG_TraditionalFileFormat'])(
  "rsyslog's files in %s",
  async (template) => {
    const cwd = scratch({ 'in.log': 'ERROR café "shut"\n' });
    writeFileSync(
      join(cwd, 'rsyslog.conf'),
      `global(workDirectory="${cwd}" localHostname="web1")
     module(load="imfile")
     ruleset(name="keep") { action(type="omfile" file="${cwd}/syslog" template="${template}") }
     input(type="imfile" file="${cwd}/in.log" tag="shop[7]:" ruleset="keep")`,
    );
    const began = Date.now();
    startProcess('rsyslogd', ['-n', '-f', join(cwd, 'rsyslog.conf'), '-i', join(cwd, 'pid')], { cwd, env });
    await until(() => textOf(cwd, 'syslog').endsWith('\n'));
    const { records } = await readLogs(
      cwd,
      { paths: ['syslog'], format: 'syslog', time: { zone: ELSEWHERE } },
      began,
    );
    expect(records).toMatchObject([
      { logKey: 'shop.error.common', hostname: 'web1', pid: 7, msg: 'ERROR café "shut"' },
    ]);
  },
);

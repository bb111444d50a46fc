import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { textRecord } from '../../src/ingest/decode/text.js';
import { Levels } from '../../src/record/levels.js';
import { readerWith, SEEDED } from './support.js';

afterEach(() => void vi.useRealTimers());

const levels = new Levels();
const levelShownIn = (text: string, known: Levels) => JSON.parse(textRecord(text, known)).level;

test.each([
  ['error', 'ERROR could not connect'],
  ['error', 'Error: connect ECONNREFUSED'],
  ['warn', '[warn] disk nearly full'],
  ['warn', '<warn> link down'],
  ['warn', 'warning: unused variable'],
  ['info', 'INFO retrying after ERROR'],
  ['error', '2026-03-04T05:06:07.123Z error payment failed'],
  ['warn', '2026-03-04 05:06:07,123 - shop - WARNING - slow'],
  ['warn', '2026-03-04 05:06:07,123 root WARNING slow'],
  ['error', 'ERROR:root:payment failed'],
  ['warn', '05:06:07.123 [http-nio-8080-exec-1] WARN  com.example.Shop - slow'],
  ['info', '2026-03-04 05:06:07.123 [error-handler] INFO 7 --- started'],
  ['debug', '2026-03-04 05:06:07.123 | DEBUG    | shop.db:query:12 - rows'],
  ['error', '2026-03-04 05:06:07|error|shop|failed'],
  ['error', '2026/03/04 05:06:07 [error] 7#7: *1 open() failed'],
  ['fatal', '[Wed Mar 04 05:06:07.123456 2026] [core:crit] [pid 7] AH00001: stop'],
  ['error', '[05:06:07 ERR] Payment failed'],
  ['error', '[2026-03-04 05:06:07] production.ERROR: failed'],
  ['warn', 'W, [2026-03-04T05:06:07.123 #7]  WARN -- : slow'],
  ['fatal', '2026-03-04 05:06:07.123 UTC [7] FATAL:  role does not exist'],
  ['error', 'Mar  4 05:06:07 web sshd[7]: error: connection reset'],
  ['error', 'Mar 04, 2026 5:06:07 AM SEVERE failed'],
  ['error', 'E0304 05:06:07.123456       7 controller.go:12] sync failed'],
  ['error', 'ERRO[0001] failed'],
  ['error', 'fail: Shop.Db[0]'],
  ['error', '\x1b[31merror\x1b[39m: failed'],
  ['warn', '\x1b[2m05:06:07\x1b[0m \x1b[33mWRN\x1b[0m slow'],
  ['warn', 'time="2026-03-04T05:06:07Z" level=warning msg="an error"'],
  ['error', '{"level":"error","msg":"cut o'],
  ['error', '05:06:07 [shop.debug] ERROR failed'],
  ['error', '05:06:07 [trace: 4bf9] ERROR failed'],
  ['error', '05:06:07 [TRACE: 4bf9] [shop:debug] ERROR failed'],
  ['info', '05:06:07 [alert] INFO sent'],
  ['fatal', '05:06:07 [alert] DB is gone'],
  ['error', 'requests.exceptions.ConnectTimeout: no answer'],
  ['info', '05:06:07 [shop.alert] INFO sent'],
  ['warn', '[05:06:07] [Server thread/WARN]: slow'],
  ['error', 'Traceback (most recent call last):'],
  ['error', "TypeError: Cannot read properties of undefined (reading 'id')"],
  ['error', 'TypeError [ERR_INVALID_ARG_TYPE]: The "path" argument must be a string'],
  ['error', 'Exception in thread "main" java.lang.IllegalStateException: boom'],
  ['error', 'java.lang.NullPointerException'],
  ['error', 'Unhandled exception. System.InvalidOperationException: boom'],
  ['error', "thread 'main' panicked at src/main.rs:2:5:"],
  ['error', "shop.rb:3:in 'Integer#/': divided by 0 (ZeroDivisionError)"],
  ['error', 'Completed 500 Internal Server Error in 4ms'],
  ['error', '<3>could not bind'],
  ['error', 'npm error code ENOENT'],
  ['fatal', 'PHP Fatal error:  Uncaught Exception: boom'],
  ['warn', '(node:7) [DEP0005] DeprecationWarning: Buffer() is deprecated'],
  ['warn', '/app/shop.py:7: UserWarning: slow'],
])('%s: %j', (level, line) => expect(levelShownIn(line, levels)).toBe(level));

test.each([
  'no error here',
  'Recovered from ERROR state',
  '2026-03-04 05:06:07 the job ended and nothing was logged as [error]',
  '2026-03-04 05:06:07 found 0 error lines',
  '0 error reports',
  'errors: 0',
  'ERROR_COUNT=0 ERROR=0',
  'error.log was rotated',
  'Information about your order',
  '[default] pool started',
  '    at com.example.Error.fatal(Error.java:7)',
  '10.0.0.1 - - [04/Mar/2026:05:06:07 +0000] "GET /error?debug=1 HTTP/1.1" 200 5',
  'first line\nERROR second line',
  '[shop.debug] started',
  '[trace: 4bf9] started',
  'ErrorHandler: registered',
  'Note: this may take a while',
  'user.error was set',
])('no level: %j', (line) => expect(levelShownIn(line, levels)).toBeUndefined());

test("the config's own levels count", () => {
  expect(levelShownIn('[AUDIT] login', new Levels({ audit: 35 }))).toBe('audit');
});

const NOW = Date.parse('2026-03-05T00:00:00Z');

function recordsOf(text: string, source: object = { time: { zone: 'UTC' } }) {
  vi.setSystemTime(NOW);
  const { read, messages } = readerWith({ source });
  const records = read(`${text}\n`).lines.map((line) => JSON.parse(line));
  return { records, messages, times: records.map(({ time }) => time) };
}

const TIME = Date.parse('2026-03-04T05:06:07Z');
const LINES = String.raw`
nginx       error 2026/03/04 05:06:07 [error] 7#7: *1 open() failed
nginx       error 10.0.0.1 - ann [04/Mar/2026:06:06:07 +0100] "GET /a?b=\"c\" HTTP/1.1" 502 5 "-" "curl"
nginx       info  2001:db8::1 - - [04/Mar/2026:05:06:07 +0000] "GET /error HTTP/1.1" 200 404
Apache      warn  shop.example:443 10.0.0.1 - - [04/Mar/2026:05:06:07 +0000] "GET / HTTP/1.1" 404 5
Apache      error [Wed Mar 04 05:06:07.000456 2026] [proxy:error] [pid 7:tid 8] AH00957: refused
HAProxy     error Mar  4 05:06:07 lb haproxy[7]: 10.0.0.1:5 [04/Mar/2026:05:06:07.000] www shop/a 0/0/-1/-1/3 503 2 - -
HAProxy     warn  10.0.0.1:51234 [04/Mar/2026:05:06:07.000] www~ shop/a 0/0/1/2/+3 404 2 - - ----
Caddy       warn  2026/03/04 05:06:07.000	WARN	tls	stapling OCSP
Traefik     error 2026-03-04T05:06:07Z ERR error="no such service"
Envoy       warn  [2026-03-04 05:06:07.000][7][warning][config] [source/a.cc:1] closed
Envoy       error [2026-03-04T05:06:07.000Z] "GET /a HTTP/1.1" 503 UF 0 91 3 -
PostgreSQL  error 2026-03-04 06:06:07.000 CET [7] ann@shop ERROR:  syntax error
PostgreSQL  info  2026-03-04 02:06:07.000 -03 [7] LOG:  error: none
MySQL       warn  2026-03-04T05:06:07.000123Z 0 [Warning] [MY-010068] [Server] self signed
MySQL       info  2026-03-04T05:06:07.000123Z 8 [Note] [MY-010914] [Server] error: reading packets
MariaDB     error 2026-03-04  5:06:07 0 [ERROR] InnoDB: no space
Redis       warn  7:M 04 Mar 2026 05:06:07.000 # Failed opening the RDB file
Redis       info  7:S 04 Mar 2026 05:06:07.000 * Error: none
MongoDB     error 2026-03-04T05:06:07.000+0000 E  STORAGE  [initandlisten] failed
Elastic     warn  [2026-03-04T05:06:07,000][WARN ][o.e.c.r.a.DiskThresholdMonitor] [n1] high
Kafka       error [2026-03-04 05:06:07,000] ERROR [ReplicaManager broker=1] failed
Cassandra   warn  WARN  [main] 2026-03-04 05:06:07,000 Config.java:7 - small
ClickHouse  error 2026.03.04 05:06:07.000123 [ 7 ] {} <Error> Application: failed
RabbitMQ    warn  2026-03-04 05:06:07.000123+00:00 [warning] <0.7.0> closing
klog        warn  W0304 05:06:07.000123       7 reflector.go:12] error: watch ended
glog        fatal F20260304 05:06:07.000123 7 a.cc:12] Check failed
syslog      info  Mar  4 05:06:07 web sshd[7]: Accepted key at 2020-01-01 00:00:00
syslog      error 2026-03-04T06:06:07.000123+01:00 web shop[7]: Traceback (most recent call last):
syslog      error Mar 04 05:06:07 web kubelet[7]: E0304 05:06:07.000123 7 a.go:1] failed
BusyBox     error Mar  4 05:06:07 web daemon.err ntpd[7]: no reply
journalctl  warn  Wed 2026-03-04 05:06:07 UTC web shop[7]: WARNING slow
Python      warn  2026-03-04 05:06:07,000 - shop - WARNING - slow
Celery      error [2026-03-04 05:06:07,000: ERROR/ForkPoolWorker-1] Task failed
Django      error [04/Mar/2026 05:06:07] "GET /pay HTTP/1.1" 500 145
Django      error ERROR 2026-03-04 05:06:07,000 views 7 8 failed
gunicorn    fatal [2026-03-04 05:06:07 +0000] [7] [CRITICAL] WORKER TIMEOUT
Tornado     warn  [W 260304 05:06:07 web:7] 404 GET /a
structlog   error 2026-03-04 05:06:07 [error    ] failed
Spring      warn  2026-03-04T06:06:07.000+01:00  WARN 7 --- [shop] [main] c.e.Shop : slow
log4j       error shop 2026-03-04 05:06:07,000 [main] ERROR c.e.Shop - failed
Tomcat      error 04-Mar-2026 05:06:07.000 SEVERE [main] org.apache.Catalina.start failed
JUL         info  Mar 04, 2026 5:06:07 AM com.example.Shop pay
Go          error 2026/03/04 05:06:07 http: panic serving 10.0.0.1:5: boom
Go          error ERROR: 2026/03/04 05:06:07 main.go:7: failed
slog        warn  time=2026-03-04T05:06:07.000Z level=WARN msg=slow
go-kit      error level=error ts=2026-03-04T05:06:07.000Z caller=a.go:7 until=2027-01-01T00:00:00Z
logrus      warn  WARN[2026-03-04T05:06:07Z] slow
Gin         error [GIN] 2026/03/04 - 05:06:07 | 500 |  1.2ms | 10.0.0.1 | GET "/a"
Telegraf    error 2026-03-04T05:06:07Z E! [agent] failed
Vault       error 2026-03-04T05:06:07.000Z [ERROR] core: sealed
Ruby        error E, [2026-03-04T05:06:07.000123 #7] ERROR -- : failed
Monolog     fatal [2026-03-04T05:06:07.000123+00:00] shop.CRITICAL: failed [] []
PHP         fatal [04-Mar-2026 06:06:07 Europe/Berlin] PHP Fatal error:  Uncaught Error
PHP-FPM     warn  [04-Mar-2026 05:06:07] WARNING: [pool www] busy
Serilog     warn  2026-03-04 06:06:07.000 +01:00 [WRN] slow
NLog        error 2026-03-04 05:06:07.0000|ERROR|Shop|failed
env_logger  error [2026-03-04T05:06:07Z ERROR shop::db] failed
Squid       info  1772600767.000    12 10.0.0.1 TCP_MISS/200 5 GET
Mosquitto   info  1772600767: New connection
auditd      info  type=SYSCALL msg=audit(1772600767.000:45): arch=c000003e
`
  .trim()
  .split('\n')
  .map((row) => [row.slice(0, 12).trim(), row.slice(12, 18).trim(), row.slice(18)]);

test.each(LINES)('%s, at %s: %s', (_, level, msg) =>
  expect(recordsOf(msg).records).toEqual([{ level, time: TIME, msg }]),
);

test.each([
  'The certificate expires 2027-05-01 00:00:00',
  'Expires: Sat, 01 May 2027 00:00:00 GMT',
  'ERROR token ended 2026-01-01 00:00:00',
  'WARN until=2026-01-01T00:00:00Z',
  '  createdAt: 2026-01-01T00:00:00.000Z,',
  'GET /logs/2026-01-01T00:00:00Z',
  '1772600767 rows copied',
  '05:06:07.123 [main] INFO started',
])('%j has the time of reading', (line) => expect(recordsOf(line).times).toEqual([NOW]));

test('a line with no time takes that of the line before it in the same read, be that JSON', () => {
  const lines = ['a', '2026-03-04 05:06:07 b', 'c', `{"time":${TIME + 5}}`, 'd', 'e', '{}', 'f'];
  const { times } = recordsOf(lines.join('\n'));
  expect(times).toEqual([NOW, TIME, TIME, TIME + 5, TIME + 5, TIME + 5, undefined, NOW]);
  const { read } = readerWith();
  read('2026-03-04 05:06:07 b\n');
  expect(JSON.parse(read('c\n').lines[0]).time).toBe(NOW);
});

test('a date that could be two gets one message, until its format is given', () => {
  const lines = '[Nest] 7  - 03/04/2026, 5:06:07 AM     LOG [Shop] up\n'.repeat(2).trim();
  expect(recordsOf(lines, {})).toMatchObject({
    times: [NOW, NOW],
    messages: [expect.stringContaining('"03/04/2026, 5:06:07 AM" is not used')],
  });
  const time = { format: '%m/%d/%Y, %I:%M:%S %p', zone: 'Europe/Paris' };
  expect(recordsOf(lines, { time })).toMatchObject({ times: Array(2).fill(TIME - 3_600_000), messages: [] });
});

test.each([
  ['us', '1772600767000000 INFO up'],
  ['<%y.%j %T>', '<26.063 05:06:07> INFO up'],
])('time.format %s reads %j', (format, msg) =>
  expect(recordsOf(msg, { time: { format, zone: 'UTC' } }).records).toEqual([
    { level: 'info', time: TIME, msg },
  ]),
);

test('a line, however it is cut, has the same level whatever lines stand around it', () => {
  const line = fc
    .tuple(fc.constantFrom(...LINES.map((row) => row[2])), fc.nat(30), fc.nat(110))
    .map(([text, start, end]) => text.slice(Math.max(0, start - 20), end).trim())
    .filter((text) => text !== '' && !text.startsWith('{'));
  const { read } = readerWith();
  const keysOf = (lines: string[]) => read(`${lines.join('\n')}\n`).keys;
  fc.assert(
    fc.property(fc.array(line, { minLength: 2, maxLength: 5 }), (lines) => {
      expect(keysOf(lines)).toEqual(lines.flatMap((each) => keysOf([each])));
    }),
    SEEDED,
  );
});

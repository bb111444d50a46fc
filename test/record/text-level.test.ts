import { expect, test } from 'vitest';
import { textRecord } from '../../src/ingest/decode/text.js';
import { Levels } from '../../src/record/levels.js';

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
])('no level: %j', (line) => expect(levelShownIn(line, levels)).toBeUndefined());

test("the config's own levels count", () => {
  expect(levelShownIn('[AUDIT] login', new Levels({ audit: 35 }))).toBe('audit');
});

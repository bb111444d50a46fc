import { expect, test } from 'vitest';
import { Masker } from '../../../src/ingest/mask/masker.js';

const masker = new Masker(['email', 'card', 'bearer', 'jwt', 'ip']);
const maskJson = (json: string) => `${masker.conceal(Buffer.from(json))}`;
const mask = (msg: string) => JSON.parse(maskJson(JSON.stringify({ msg }))).msg;

const JWT = 'eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI3In0.c2lnbmF0dXJl-_x';

// What stands between « and » is hidden, and nothing else.
test.each([
  'to «ann@example.com». /photos/«ann@example.com.png» «ANN@EXAMPLE.COM»',
  "<«Ann.O'Neil+tag@mail.example.co.uk»>, '«b_2@163.com»',«c@d.io»",
  'user=«josé.müller@bücher.de» «почта@пример.рф» «用户@例子.公司»',
  '联系«ann@example.com»。谢谢',
  'GET /reset?to=«ann%40example.com»&a=1',
  'CORP\\«nancy@example.com»',
  'react@18.2.0 node_modules/.pnpm/a@1.0.0-rc.beta/x @scope/pkg logo@2x.png getty@tty1.service Foo@1b6d3586 a@b',

  '«4111111111111111» «4222222222222» «5555555555554444» «2223003122003222» «378282246310005»',
  '«30569309025904» «6011111111111117» «3530111333300000» «6200000000000005» «6759649826438453»',
  '«4111 1111 1111 1111» 12 28, «4111-1111-1111-1111», «3782 822463 10005», «4111.1111.1111.1111».',
  '«4111\u00a01111\u00a01111\u00a01111» «4111–1111–1111–1111» Bearer\u00a0«abc»',
  'qty 2000 «4111 1111 1111 1111» «4111111111111111» «4111111111111111»',
  'invalid «4111111111111111», paid «4111111111111111», card id «4111111111111111», card_«4111111111111111».0',
  'pan%3D«4111111111111111» \x1b[31m«4111111111111111»\x1b[0m 卡号«4111111111111111»',
  '4111111111111112 1234567812345670 9111111111111110 411111111111116 41111111111111111115',
  'order 4111111111111111, orderId=4111111111111111 ORDER_NO: 4111111111111111 ORD-4111111111111111 /orders/4111111111111111',
  '1798887908922 1798887908922007 20270104144840 0.4111111111111111 4111111111111111.25 a4111111111111111f',
  '550e8400-4111-1111-1111-111111111111 2027-01-04 14:48:40.123 +49 4111 1111',

  'Authorization: Bearer «abc.DEF-1_2~+/=», bearer «secret». BEARER\t«1|x»',
  'auth=Bearer%20«abc»&b=1 bad bearer token: «a1b2c3», Bearer Bearer «abc»',
  'missing bearer token; Bearer realm="api"; Bearer undefined; bearers of news; a cupbearer came; the Bearer',

  `token=«${JWT}». Bearer «${JWT}» id_«${JWT}»`,
  '«eyJhbGciOiJub25lIn0.eyJzdWIiOiI3In0». «eyJhbGciOiJkaXIifQ..aXY.dGV4dA.dGFn» «eyJhbGciOiJIUzI1NiJ9.eyJzdW»',
  'surveyJobsByCustomerId.length.toFixed eyJhIjoxfQ',

  '«10.0.0.1» «192.168.001.255»:80 server «8.8.8.8». «10.0.0.0»/8 root@«10.0.0.2» db/«10.0.0.3» ip%3D«1.2.3.4»',
  '«10.0.0.1»-«10.0.0.9»,«1.1.1.1» Host/«10.0.0.4»:5432 HIER_DIRECT/«1.2.3.4»',
  '1.2.3 1.2.3.4.5 256.1.1.1 1.2.3.4567 1000.1.1.1 v1.2.3.4 version 1.2.3.4 appVersion=1.2.3.4 lib-1.2.3.4.jar',
  'Mozilla/5.0 (X11) Chrome/120.0.0.0 Safari/537.36 OPR/106.0.0.0 Edg/120.0.0.0',
  '«2001:db8::1» [«::1»]:80 «fe80::1»%eth0 «::ffff:192.0.2.1» «2001:DB8:0:0:8:800:200C:417A». «2001:db8::»/32',
  'src:«fe80::1» ip:«2001:db8::2»: refused «::1»:54321 «::ffff:10.0.0.1»:80 ip:«1:2:3:4:5:6:7:8» «fe80::2»:eth0',
  '12:34:56 std::bad_alloc Feed::add :: aa:bb:cc:dd:ee:01 20:00:00:25:b5:00:00:0f test.py::a1 Vec::f32x4',
])('%s', (marked) => {
  const masked = marked.replace(/«.*?»/g, '[Redacted]');
  expect(mask(marked.replace(/[«»]/g, ''))).toBe(masked);
  expect(mask(masked)).toBe(masked);
});

test.each([
  ['{"a" : 4111111111111111 ,"b":[4111111111111111.0]}', '{"a" : "X" ,"b":["X"]}'],
  ['{"a":-4111111111111111,"b":1e4111111111111111,"orderId":4111111111111111}', undefined],
  ['{"version":"1.2.3.4","id":"4111111111111111"}', undefined],
  ['{"card":{"id":"4111111111111111"}}', '{"card":{"id":"X"}}'],
  ['{"a":": 4111111111111111 "}', '{"a":": X "}'],
  ['{"a@b.io":1,"c@d.io" :{"to e@f.io":"g@h.io"}}', '{"X":1,"[Redacted 2]" :{"to [Redacted 3]":"X"}}'],
  [
    String.raw`{"a":"\u00e9 \u0061nn\u0040b.io\n\ud83d\ude00 \/"}`,
    String.raw`{"a":"\u00e9 X\n\ud83d\ude00 \/"}`,
  ],
  [String.raw`{"a":"\n4111111111111111\tBearer a\/b\\"}`, String.raw`{"a":"\nX\tBearer X\\"}`],
  [
    String.raw`{"a":"{\"b\":\"x\\nann\\u0040b.io\",\"c\":4111111111111111}"}`,
    String.raw`{"a":"{\"b\":\"x\\nX\",\"c\":\"X\"}"}`,
  ],
  [String.raw`{"a":"{\\x22to\\x22:\\x22ann@b.io\\x22}"}`, String.raw`{"a":"{\\x22to\\x22:\\x22X\\x22}"}`],
  ['{"msg":"a@b.io","rawBase64":"/w=="}', '{"msg":"X","rawBase64":"X"}'],
  [`{"rawBase64":"${Buffer.from('a@b.io', 'utf16le').toString('base64')}"}`, '{"rawBase64":"X"}'],
  ['{"msg":"a","rawBase64":"/w=="}', undefined],
])('%s', (json, masked) => expect(maskJson(json)).toBe(masked?.replaceAll('X', '[Redacted]') ?? json));

// With a search that is quadratic, one of these would take many minutes.
test.each([
  'a',
  'a@',
  'a.',
  '@a.',
  '%40',
  '4',
  '4111 ',
  '1.',
  ':',
  'a:',
  'eyJ',
  'eyJa.',
  'bearer ',
  '\\',
  '\\u005c',
  'é',
])('a long run of %s', (piece) => {
  const run = piece.repeat(300_000 / piece.length);
  expect(mask(`${run} , ann@example.com`).slice(-13)).toBe(' , [Redacted]');
});

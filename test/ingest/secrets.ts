// Input that holds a secret, in each format and encoding: whole, broken and oversized.
import { cri, docker } from '../sources/framing/support.js';

export const SECRET = 'hunter2';
export const MAX_RECORD = 2048;
/** Stands for bytes that are not text in the encoding. */
const BAD = '\0';
const LONG = 'x'.repeat(MAX_RECORD);

const MESSAGES = [
  `{"password":"${SECRET}","a":1}`,
  `{"p\\u0061ssword":{"in":["${SECRET}"]}}`,
  `{"x":NaN,"password":"${SECRET}"}`,
  `{"a":1,"password":"${SECRET}`,
  `{"password":"${SECRET}","a":"${BAD}"}`,
  `ERROR got {"password":"${SECRET}"} ${BAD}`,
  `ERROR got {'password': '${SECRET}'}`,
  `  "password": "${SECRET}",`,
  `{\n  "x": NaN,\n  "password": {\n    "in": [\n      "${SECRET}"\n    ]\n  }\n}`,
  `{\n  "a": "${LONG.slice(99)}",\n  "password": [\n    "${LONG.slice(-99)}",\n    "${SECRET}"\n  ]\n}`,
  `{"password":"a"${SECRET}"}`,
  `{"password":12${SECRET}}`,
  `got {'password': b'a,${SECRET}'}`,
  `got { password: '${SECRET}' }`,
  `got {"password"=>"${SECRET}", :password=>"a ${SECRET}"}`,
  `got password=voilà${SECRET}`,
  `ran db --password=${SECRET}`,
  `INF \x1b[36mpassword\x1b[0m=${SECRET}`,
  `level=info password=${SECRET}`,
  `password="a ${SECRET}" msg="cut`,
  `password=${SECRET} a=${BAD}`,
  `started with password=${SECRET}`,
  `{"password":"${SECRET}","a":"${LONG}"}`,
  `{"password":"${SECRET}${LONG}"}`,
  `password=${SECRET} a=${LONG}`,
];
const isOversized = (message: string) => message.length > MAX_RECORD;
const eachLine = (wrap: (line: string) => string) => (text: string) => text.split('\n').map(wrap).join('');

export const FORMATS = {
  auto: { options: {}, line: (text: string) => `${text}\n` },
  logfmt: { options: { format: 'logfmt' }, line: (text: string) => `${text}\n` },
  docker: {
    options: { format: 'docker' },
    line: eachLine((text) => docker(`${text}\n`).replace('\\u0000', BAD)),
  },
  cri: { options: { format: 'cri' }, line: eachLine((text) => cri(text)) },
  traces: {
    options: { multiline: { start: '^at', timeout: '50ms' } },
    line: (text: string) => `at=1\n${text}\n`,
  },
  pairsAndTraces: {
    options: { format: 'logfmt', multiline: { start: '^at', timeout: '50ms' } },
    line: (text: string) => `at=1\n${text}\n`,
  },
};

const asLatin1 = (text: string) => Buffer.from(text.replaceAll(BAD, '\xff'), 'latin1');
export const ENCODINGS = {
  utf8: { options: {}, encode: asLatin1 },
  shiftJis: { options: { encoding: 'shift_jis' }, encode: asLatin1 },
  // The BOM alone names it.
  utf16: {
    options: {},
    encode: (text: string) => Buffer.from(`\ufeff${text.replaceAll(BAD, '\ud800')}`, 'utf16le'),
  },
};

/** The text that ends each input. */
export const LAST = 'the-end';

export const VARIANTS = Object.entries(FORMATS).flatMap(([format, { options, line }]) =>
  Object.entries(ENCODINGS).map(([encoding, { options: more, encode }]) => ({
    name: `${format}-${encoding}`,
    options: { ...options, ...more, maxRecord: MAX_RECORD },
    /** One for each message. */
    bodies: MESSAGES.map((message) => encode(line(message))),
    stream: encode([...MESSAGES, `{"last":"${LAST}"}`].map(line).join('')),
    /** For a source that refuses a whole request for one oversized record. */
    smallStream: encode(
      [...MESSAGES.filter((each) => !isOversized(each)), `{"last":"${LAST}"}`].map(line).join(''),
    ),
  })),
);

const ONE_LINERS = MESSAGES.filter((text) => !text.includes('\n'));
export const SYSLOG_MESSAGES = [...ONE_LINERS, LAST].map((text) => asLatin1(`<11>shop: ${text}`));
export const APP_LINES = ONE_LINERS.map((text) => `${text.replaceAll(BAD, '')}\n`);

/** Whether the secret can be read from these bytes: as they are, without NULs, or from base64 in them. */
export function reveals(bytes: Buffer | string): boolean {
  const text = Buffer.from(bytes).toString('latin1');
  const decoded = Array.from(text.matchAll(/[\w+/]{12,}/g), ([run]) =>
    Buffer.from(run, 'base64').toString('latin1'),
  );
  return [text, ...decoded].some((each) => each.replace(/\0|\\u0000/g, '').includes(SECRET));
}

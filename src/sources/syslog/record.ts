// Writes a syslog message as a JSON record. `app` and `severity` are among the fields that give a key its words.
import { isUtf8 } from 'node:buffer';
import type { Redactor } from '../../record/redactor.js';
import { decode, decodeStrictly } from '../framing/encoding.js';
import { quote } from '../framing/json.js';
import type { SourceContext } from '../source.js';
import { textRules } from '../text-rules.js';
import { MessageParser } from './message.js';
import type { SyslogSourceOptions } from './options.js';
import { type HeaderName, payloadOf } from './payload.js';

const SEVERITY_FIELDS = 'emerg alert crit err warning notice info debug'
  .split(' ')
  .map((name) => `"severity":"${name}"`);
const FACILITY_FIELDS =
  `kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock
  local0 local1 local2 local3 local4 local5 local6 local7`
    .split(/\s+/)
    .map((name) => `"facility":"${name}"`);
/** What RFC 3164 gives a message that has no priority. */
const USER_NOTICE = 13;

export class RecordWriter {
  readonly #parser = new MessageParser();
  readonly #options: SyslogSourceOptions;
  readonly #context: Pick<SourceContext, 'name' | 'report'>;
  readonly #redactor: Redactor | undefined;
  #nowMs = 0;
  #now = '';

  constructor(options: SyslogSourceOptions, context: Pick<SourceContext, 'name' | 'report'>) {
    this.#options = options;
    this.#context = context;
    this.#redactor = textRules(options.text).redactor;
  }

  /** Like `fromText`, for a message that may hold more than ASCII. */
  fromBytes(bytes: Buffer, sender: string): string {
    const { encoding } = this.#options;
    // RFC 5424 marks UTF-8 with a BOM, whatever else the sender's machines write.
    const utf8 = (encoding === 'utf-8' || bytes.includes('\ufeff')) && isUtf8(bytes);
    const text = utf8 ? bytes.toString() : decodeStrictly(bytes, encoding);
    if (text !== undefined) return this.fromText(text, sender);
    const { name, report } = this.#context;
    report.once(
      `${name} encoding`,
      `source ${name}: ${sender} sent bytes that are not ${encoding}; they are kept in rawBase64. Set "encoding" to read them`,
    );
    return this.fromText(decode(bytes, encoding), sender, bytes);
  }

  /** The record with its newline, or nothing for an empty message. */
  fromText(framed: string, sender: string, raw?: Buffer): string {
    const line = withoutTerminator(framed);
    if (line === '') return '';
    const message = this.#parser.parse(line) ?? { priority: USER_NOTICE, text: line };
    const { priority, time, hostname, app, pid, msgid, structuredData, text } = message;
    const payload = payloadOf(text, this.#options.format === 'logfmt');

    // Header fields that the payload has too move under `syslog`.
    let fields = '';
    let moved = '';
    const add = (name: HeaderName, field: string): void => {
      if (payload?.names.includes(name)) moved += `,${field}`;
      else fields += `${field},`;
    };
    add('time', `"time":"${time ?? this.#currentTime()}"`);
    add('severity', SEVERITY_FIELDS[priority % 8]);
    add('facility', FACILITY_FIELDS[priority >> 3]);
    add('hostname', `"hostname":"${hostname ?? sender}"`);
    if (app) add('app', `"app":"${app}"`);
    if (pid) add('pid', /^[1-9]\d{0,9}$/.test(pid) ? `"pid":${pid}` : `"pid":"${pid}"`);
    if (msgid) add('msgid', `"msgid":"${msgid}"`);
    if (structuredData) add('structuredData', `"structuredData":${structuredData}`);
    if (raw) add('rawBase64', `"rawBase64":"${(this.#redactor?.redact(raw) ?? raw).toString('base64')}"`);
    if (moved) fields += `"syslog":{${moved.slice(1)}},`;
    if (payload) return `{${fields}${payload.json.slice(1)}\n`;
    return `{${fields}"msg":${quote(this.#redactor?.redact(Buffer.from(text)).toString() ?? text)}}\n`;
  }

  #currentTime(): string {
    const nowMs = Date.now();
    if (nowMs !== this.#nowMs) this.#now = new Date(nowMs).toISOString();
    this.#nowMs = nowMs;
    return this.#now;
  }
}

/** Senders end a message with LF, CRLF or NUL even where its length is known. */
function withoutTerminator(text: string): string {
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) <= 0x0d && '\n\r\0'.includes(text[end - 1])) end--;
  return text.slice(0, end);
}

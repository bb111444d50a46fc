// Writes a syslog message as a JSON record. `app` and `severity` are among the fields that give a key its words.
import { BsdTimes } from './bsd-time.js';
import { MessageParser } from './header.js';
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

/** Printable ASCII without the quote and the backslash. */
const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

/** As JSON.stringify, which is several times slower on text that needs no escape. */
const quote = (text: string): string => (NEEDS_NO_ESCAPE.test(text) ? `"${text}"` : JSON.stringify(text));

export class SyslogDecoder {
  readonly #parser: MessageParser;
  #nowMs = 0;
  #now = '';

  constructor(
    private readonly isLogfmt: boolean,
    zone?: string,
  ) {
    this.#parser = new MessageParser(new BsdTimes(zone));
  }

  /** The record, or nothing for an empty message. `raw` is its bytes, if they were not all text. */
  record(framed: string, sender: string, raw?: Buffer): string {
    const line = withoutTerminator(framed);
    if (line === '') return '';
    const message = this.#parser.parse(line) ?? { priority: USER_NOTICE, text: line };
    const { priority, time, hostname, app, pid, msgid, structuredData, text } = message;
    const payload = payloadOf(text, this.isLogfmt);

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
    add('hostname', `"hostname":${quote(hostname ?? sender)}`);
    if (app) add('app', `"app":${quote(app)}`);
    if (pid) add('pid', /^[1-9]\d{0,9}$/.test(pid) ? `"pid":${pid}` : `"pid":${quote(pid)}`);
    if (msgid) add('msgid', `"msgid":${quote(msgid)}`);
    if (structuredData) add('structuredData', `"structuredData":${structuredData}`);
    // It stands last, where the redactor looks for it.
    const rawField = raw ? `,"rawBase64":"${raw.toString('base64')}"` : '';
    if (moved) fields += `"syslog":{${moved.slice(1)}},`;
    const body = payload ? payload.json.slice(1) : `"msg":${quote(text)}}`;
    return raw ? `{${fields}${body.trimEnd().slice(0, -1)}${rawField}}` : `{${fields}${body}`;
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

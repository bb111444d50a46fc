// Reads the header of an RFC 5424 or RFC 3164 message. Senders leave parts out, and whatever is not
// recognised as header stays in the text.
import { BSD_TIME, type BsdTimes } from './bsd-time.js';
import { parseStructuredData, type StructuredData } from './structured-data.js';

export interface SyslogMessage {
  priority: number;
  time?: string;
  hostname?: string;
  app?: string;
  pid?: string;
  msgid?: string;
  /** As JSON. */
  structuredData?: string;
  text: string;
}

const MAX_PRIORITY = 191;
const WORD = String.raw`[^\0- ]{1,255}`;
const ISO_TIME = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)`;
const NAME = String.raw`[^\0- ":[\]{]{1,128}`;
/** A number is no tag: Cisco's devices count their messages there, and each would get a key of its own. */
const TAG = String.raw`(?!\d+:)(${NAME})(?:\[(${NAME})\](?::|(?= ))|:(?= |$)) ?`;
/** A word that ends in a colon, or holds a bracket, is the tag of a message that names no host. */
const HOST = String.raw`[\w.:%-]{0,254}[\w.-]`;

const RFC_5424 = new RegExp(`^<(\\d{1,3})>1 (-|${ISO_TIME}) (${WORD}) (${WORD}) (${WORD}) (${WORD})(?: |$)`);
const RFC_3164 = new RegExp(
  `^<(\\d{1,3})>(?: ?(?:(${BSD_TIME})|(${ISO_TIME})):? (?:(${HOST}) )?)?(?:${TAG})?`,
);

const unlessNil = (field: string): string | undefined => (field === '-' ? undefined : field);

/** It remembers the last structured data, which a sender's next message nearly always repeats. */
export class MessageParser {
  #structured: StructuredData | undefined;

  constructor(private readonly times: BsdTimes) {}

  /** Undefined if `line` does not start with a priority. */
  parse(line: string): SyslogMessage | undefined {
    const message = this.#parse5424(line) ?? this.#parse3164(line);
    return message && message.priority <= MAX_PRIORITY ? message : undefined;
  }

  #parse5424(line: string): SyslogMessage | undefined {
    const header = RFC_5424.exec(line);
    if (!header) return undefined;
    const rest = line.slice(header[0].length);
    const structured = rest.startsWith('[') ? this.#structuredData(rest) : undefined;
    const skipped = structured?.source ?? (rest === '-' || rest.startsWith('- ') ? '-' : undefined);
    const text = skipped ? rest.slice(skipped.length + 1) : rest;
    return {
      priority: Number(header[1]),
      time: unlessNil(header[2]),
      hostname: unlessNil(header[3]),
      app: unlessNil(header[4]),
      pid: unlessNil(header[5]),
      msgid: unlessNil(header[6]),
      structuredData: structured?.json,
      text: text.startsWith('\ufeff') ? text.slice(1) : text,
    };
  }

  #structuredData(text: string): StructuredData | undefined {
    const last = this.#structured?.source;
    if (!last || text[last.length] !== ' ' || !text.startsWith(last))
      this.#structured = parseStructuredData(text);
    return this.#structured;
  }

  #parse3164(line: string): SyslogMessage | undefined {
    const header = RFC_3164.exec(line);
    if (!header) return undefined;
    const [whole, priority, bsdStamp, isoTime, hostname, app, pid] = header;
    const time = bsdStamp ? this.times.isoOf(bsdStamp) : isoTime;
    // A date that does not exist is kept where it stood, with all after it.
    if (bsdStamp && !time) return { priority: Number(priority), text: line.slice(line.indexOf(bsdStamp)) };
    return { priority: Number(priority), time, hostname, app, pid, text: line.slice(whole.length) };
  }
}

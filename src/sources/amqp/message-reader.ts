// Messages become lines. A body is one record, unless it is a list of JSON objects or the source's options
// say how to cut it. One that cannot be read is kept as it came.
import { isUtf8 } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import type { Message } from 'amqplib';
import { CLOSE_BRACE, NEWLINE, OPEN_BRACE } from '../../record/ascii.js';
import { compactJson, isJsonObject } from '../../record/compact.js';
import { keyProblem } from '../../record/key.js';
import type { Lines, Oversized } from '../../record/records.js';
import { countNewlines } from '../../record/tokens.js';
import { wrapLine } from '../../record/wrap.js';
import { MAX_PACK_BYTES } from '../../support/amqp/options.js';
import { PACKED } from '../../support/amqp/pack.js';
import type { Reporter } from '../../support/reporter.js';
import { describeError, errorCode } from '../../support/text.js';
import { formatSize, KiB, MiB } from '../../support/units.js';
import { createFramer } from '../framing/index.js';
import { HEAD_BYTES } from '../framing/output.js';
import type { SourceOptions } from '../options.js';
import { textRules } from '../text-rules.js';

/** Messages are gathered until their lines come to this much. */
const GATHER_BYTES = MiB;
const LINE_END = Buffer.of(NEWLINE);

interface Gathered {
  lines: Lines;
  /** One for each line. */
  keys: (string | undefined)[];
  /** How many of the messages were read. */
  taken: number;
}

/** On the default exchange a routing key is only the queue's address, so the key is left to be built. */
const keyOf = ({ fields: { exchange, routingKey } }: Message): string | undefined =>
  exchange === '' || keyProblem(routingKey) ? undefined : routingKey;

const looksLikeRecord = (body: Buffer): boolean =>
  body[0] === OPEN_BRACE && body[body.length - 1] === CLOSE_BRACE && !body.includes(NEWLINE);

export class MessageReader {
  readonly #options: SourceOptions;
  /** Names the queue in messages and dead letters. */
  readonly #origin: string;
  readonly #report: Reporter;
  #oversized: Oversized[] = [];

  constructor(options: SourceOptions, origin: string, report: Reporter) {
    this.#options = options;
    this.#origin = origin;
    this.#report = report;
  }

  /** Reads the first of `messages`, at least one. */
  read(messages: readonly Message[]): Gathered {
    const parts: Buffer[] = [];
    const keys: Gathered['keys'] = [];
    let taken = 0;
    this.#oversized = [];
    for (let bytes = 0; taken < messages.length && bytes < GATHER_BYTES; taken++) {
      const lines = this.#linesOf(messages[taken]);
      const key = keyOf(messages[taken]);
      bytes += lines.length + messages[taken].content.length;
      const lacksEnd = lines.length > 0 && lines[lines.length - 1] !== NEWLINE;
      for (let left = countNewlines(lines) + Number(lacksEnd); left > 0; left--) keys.push(key);
      parts.push(lines);
      if (lacksEnd) parts.push(LINE_END);
    }
    return { lines: { bytes: Buffer.concat(parts), oversized: this.#oversized }, keys, taken };
  }

  /** The last line may lack its newline. */
  #linesOf({ content, properties: { contentType, contentEncoding } }: Message): Buffer {
    const { format, encoding, multiline, maxRecord } = this.#options;
    const body = contentEncoding === PACKED.contentEncoding ? this.#gunzip(content) : content;
    if (!body) return content.length > maxRecord ? this.#refuse(content) : this.#wrap(content);
    if (contentType?.startsWith(PACKED.contentType) || format !== 'auto' || multiline)
      return this.#frame(body);
    if (body.length > maxRecord) return this.#refuse(body);
    return this.#recordsIn(encoding === 'utf-8' ? body : this.#frame(body));
  }

  #gunzip(content: Buffer): Buffer | undefined {
    const maxOutputLength = Math.max(MAX_PACK_BYTES, this.#options.maxRecord + 1);
    try {
      return gunzipSync(content, { maxOutputLength, chunkSize: 64 * KiB });
    } catch (error) {
      const tooLarge = errorCode(error) === 'ERR_BUFFER_TOO_LARGE';
      const cause = tooLarge ? `it unpacks to over ${formatSize(maxOutputLength)}` : describeError(error);
      const problem = `${this.#origin}: cannot unpack a gzip message (${cause}); it is kept whole in one record`;
      this.#report.sparingly(problem, problem);
      return undefined;
    }
  }

  #frame(body: Buffer): Buffer {
    const framer = createFramer(this.#options, { origin: `a message in ${this.#origin}` }, this.#report);
    // The copy comes first, since the framer's next call may reuse the bytes.
    const keep = ({ bytes, oversized = [] }: Lines): Buffer => {
      for (const each of oversized) this.#oversized.push(each);
      return Buffer.from(bytes);
    };
    const [most, rest] = [keep(framer.push(body)), keep(framer.end())];
    return rest.length === 0 ? most : Buffer.concat([most, rest]);
  }

  #refuse(body: Buffer): Buffer {
    const [size, limit] = [body.length, this.#options.maxRecord].map(formatSize);
    this.#oversized.push({
      head: Buffer.from(body.subarray(0, HEAD_BYTES)),
      reason: `${this.#origin}: a message of ${size} is over maxRecord (${limit})`,
    });
    return Buffer.alloc(0);
  }

  #recordsIn(body: Buffer): Buffer {
    if (looksLikeRecord(body)) return body;
    const objects = compactJson(body);
    if (objects?.length) return objects;
    const text = body.toString().replace(/\r?\n$/, '');
    // Wrapped as text, these records' fields would be out of reach of `where` and `redact`.
    if (text.split('\n').every((line) => isJsonObject(Buffer.from(line)))) return body;
    if (!isUtf8(body)) return this.#wrap(body);
    // A single line of text is wrapped later, like any source's.
    return text.trim() === '' || text.includes('\n') ? this.#wrap(Buffer.from(text)) : body;
  }

  #wrap(text: Buffer): Buffer {
    const { levels, redactor } = textRules(this.#options.text);
    return wrapLine(redactor?.redact(text) ?? text, levels);
  }
}

// Frames AMQP messages. A body is one record, unless it is a list of JSON objects or the source's options
// say how to cut it. One that cannot be read is kept as it came.
import { isUtf8 } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import type { Message } from 'amqplib';
import type { Input } from '../../ingest/input.js';
import { CLOSE_BRACE, NEWLINE, OPEN_BRACE } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { compactJson, isJsonObject } from '../../json/compact.js';
import { keyProblem } from '../../record/key.js';
import { MAX_PACK_BYTES, PACKED } from '../../support/amqp/common.js';
import { decodeStrictly } from '../../support/encoding.js';
import type { Reporter } from '../../support/reporter.js';
import { describeError, errorCode } from '../../support/text.js';
import { formatSize, KiB, MiB } from '../../support/units.js';
import { createFramer } from '../framing/index.js';
import { InputBuilder } from '../framing/input-builder.js';
import type { SourceOptions } from '../options.js';
import type { SampleFramer } from '../type.js';

/** Messages are gathered until they come to this much. */
const GATHER_BYTES = MiB;

interface Gathered {
  input: Input;
  /** One for each of the input's messages. */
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
  readonly #input = new InputBuilder(new ByteWriter(0));

  /** `origin` names the queue in advice and dead letters. */
  constructor(
    private readonly options: SourceOptions,
    private readonly origin: string,
    private readonly report: Reporter,
  ) {}

  /** Reads the first of `messages`, at least one. The input lasts until the next call. */
  read(messages: readonly Message[]): Gathered {
    const ends: number[] = [];
    for (let bytes = 0; ends.length < messages.length && bytes + this.#input.length < GATHER_BYTES; ) {
      const message = messages[ends.length];
      this.#add(message);
      bytes += message.content.length;
      ends.push(this.#input.length);
    }
    const input = this.#input.take();
    const keys: Gathered['keys'] = [];
    for (let at = 0, listed = 0, index = 0; at < input.bytes.length; at++) {
      while (at >= ends[index]) index++;
      keys.push(keyOf(messages[index]));
      at =
        input.messages?.[listed]?.start === at
          ? input.messages[listed++].end
          : input.bytes.indexOf(NEWLINE, at);
    }
    return { input, keys, taken: ends.length };
  }

  #add({ content, properties: { contentType, contentEncoding } }: Message): void {
    const { format, multiline, maxRecord } = this.options;
    const body = contentEncoding === PACKED.contentEncoding ? this.#gunzip(content) : content;
    if (body && (contentType?.startsWith(PACKED.contentType) || format !== 'auto' || multiline))
      this.#frame(body);
    else if ((body ?? content).length > maxRecord) this.#refuse(body ?? content);
    else if (body) this.#addWhole(body);
    else this.#input.add(content, { isText: true });
  }

  #gunzip(content: Buffer): Buffer | undefined {
    const maxOutputLength = Math.max(MAX_PACK_BYTES, this.options.maxRecord + 1);
    try {
      return gunzipSync(content, { maxOutputLength, chunkSize: 64 * KiB });
    } catch (error) {
      const tooLarge = errorCode(error) === 'ERR_BUFFER_TOO_LARGE';
      const cause = tooLarge ? `it unpacks to over ${formatSize(maxOutputLength)}` : describeError(error);
      const problem = `${this.origin}: cannot unpack a gzip message (${cause}); it is kept whole in one record`;
      this.report.sparingly(problem, problem);
      return undefined;
    }
  }

  #frame(body: Buffer): void {
    const framer = createFramer(this.options, { origin: `a message in ${this.origin}` }, this.report);
    this.#input.addInput(framer.push(body));
    this.#input.addInput(framer.end());
  }

  #refuse(body: Buffer): void {
    const [size, limit] = [body.length, this.options.maxRecord].map(formatSize);
    const reason = `${this.origin}: a message of ${size} is over maxRecord (${limit})`;
    this.#input.refuse(body, reason, this.#encodingOf(body));
  }

  #encodingOf(body: Buffer): string {
    return getBOMEncoding(body) ?? this.options.encoding;
  }

  #addWhole(content: Buffer): void {
    const encoding = this.#encodingOf(content);
    const text = encoding === 'utf-8' ? undefined : decodeStrictly(content, encoding);
    if (text !== undefined) this.#addUtf8(Buffer.from(text.replace(/^\ufeff/, '')));
    else if (encoding === 'utf-8') this.#addUtf8(content);
    else this.#input.add(content, { encoding });
  }

  #addUtf8(body: Buffer): void {
    if (looksLikeRecord(body)) {
      this.#input.add(body);
      return;
    }
    const objects = compactJson(body);
    if (objects?.length) this.#input.addLines(objects);
    else if (!isUtf8(body)) this.#input.add(body, { isText: true });
    else {
      const text = body.toString().replace(/\r?\n$/, '');
      // As one text, these records' fields would be out of the reach of `where`.
      const areLines = text.includes('\n')
        ? text.split('\n').every((line) => isJsonObject(Buffer.from(line)))
        : text.trim() !== '';
      this.#input.add(Buffer.from(text), areLines ? undefined : { isText: true });
    }
  }
}

export const frameSample: SampleFramer<SourceOptions> = (options, bytes, report) => {
  const message = { content: bytes, properties: {}, fields: { exchange: '' } } as Message;
  return new MessageReader(options, 'the input', report).read([message]).input;
};

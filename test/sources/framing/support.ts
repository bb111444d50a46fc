import type * as z from 'zod';
import type { Input } from '../../../src/ingest/input.js';
import { createFramer } from '../../../src/sources/framing/index.js';
import { framingOptions } from '../../../src/sources/options.js';
import { readerWith } from '../../record/support.js';
import { recordingReporter } from '../../support/index.js';

export type Options = z.input<typeof framingOptions>;

export const TIME = '2026-03-04T05:06:07.123456789Z';
export const docker = (log: string, stream = 'stdout', time = TIME) =>
  `${JSON.stringify({ log, stream, time })}\n`;
export const cri = (text: string, tag = 'F', stream = 'stdout', time = TIME) =>
  `${time} ${stream} ${tag} ${text}\n`;

/** A framer, and all that it has returned so far. */
export function framing(input: Options = {}) {
  const options = framingOptions.parse(input);
  const { messages, report } = recordingReporter();
  let framer = createFramer(options, { origin: 'app.log' }, report);
  const blocks: Buffer[] = [];
  const refused: { head: string; reason: string }[] = [];
  const { ingest, messages: advice } = readerWith({ source: { format: options.format }, origin: 'app.log' });
  /** What has facts, or fits the format, is shown as its record. Other lines are shown as they were framed. */
  const collect = ({ bytes, messages: listed = [], oversized = [] }: Input) => {
    for (let start = 0, index = 0; start < bytes.length; ) {
      const message = listed[index]?.start === start ? listed[index++] : undefined;
      const line = Buffer.from(bytes.subarray(start, (message?.end ?? bytes.indexOf('\n', start)) + 1));
      const input = { bytes: line, messages: message && [{ ...message, start: 0, end: line.length - 1 }] };
      const record = message || options.format === 'logfmt' ? Buffer.from(ingest.read(input).bytes) : line;
      blocks.push(!message && /^\{"level":"\w+","time":\d{13},"msg"/.test(`${record}`) ? line : record);
      start += line.length;
    }
    messages.push(...advice.splice(0));
    for (const each of oversized) {
      const head = Buffer.from(JSON.parse(`${ingest.deadLetterOf(each)}`).head).toString('latin1');
      refused.push({ head, reason: each.reason });
    }
    return self;
  };
  const self = {
    messages,
    refused,
    get framer() {
      return framer;
    },
    /** Without what is taken off later: BOMs, the CR of CRLF and blank lines. */
    lines: (encoding: BufferEncoding = 'utf8') =>
      Buffer.from(
        Buffer.concat(blocks)
          .toString('latin1')
          .replace(/(?<=^|\n)(\xef\xbb\xbf)+|\r+(?=\n)/g, ''),
        'latin1',
      )
        .toString(encoding)
        .split('\n')
        .filter((line) => line.trim() !== ''),
    records: () => self.lines().map((line) => (line.startsWith('{"') ? JSON.parse(line) : line)),
    /** The chunk is wiped afterwards, as a reader that reuses its buffer would. */
    push(input: string | Buffer, room = 0) {
      const memory = Buffer.concat([Buffer.alloc(room), Buffer.from(input)]);
      collect(framer.push(memory.subarray(room), room));
      memory.fill('?');
      return self;
    },
    idle: (ms: number) => collect(framer.idle(ms)),
    rotate: () => collect(framer.rotate('next.log')),
    end: () => collect(framer.end()),
    /** Starts afresh from the checkpoint, and reads again what `read` holds after it. */
    restart(read: string | Buffer) {
      const offset = Buffer.byteLength(read) - framer.held;
      const { state } = JSON.parse(JSON.stringify({ state: framer.state }));
      framer = createFramer(options, { origin: 'app.log', offset, state }, report);
      return offset;
    },
  };
  return self;
}

export const frame = (input: string | Buffer, options?: Options) => framing(options).push(input).end();

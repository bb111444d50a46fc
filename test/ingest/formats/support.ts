import { sourceOptions } from '../../../src/sources/options.js';
import { frameSample } from '../../../src/sources/sample.js';
import { readerWith } from '../../record/support.js';
import { recordingReporter } from '../../support/index.js';

/** Frames and reads lines as a source with these options does, in UTC. */
export function parserWith(options: object, settings: object = {}) {
  const source = { time: { zone: 'UTC' }, ...options };
  const { ingest, messages } = readerWith({ ...settings, source });
  const framing = sourceOptions.parse(source);
  function text(...lines: (string | Buffer)[]) {
    const bytes = Buffer.concat(lines.flatMap((line) => [Buffer.from(line), Buffer.from('\n')]));
    const records = ingest.read(frameSample(framing, bytes, recordingReporter().report));
    return new TextDecoder('utf-8', { fatal: true }).decode(records.bytes);
  }
  const records = (...lines: (string | Buffer)[]) =>
    text(...lines)
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return { text, records, messages, counts: ingest.counts };
}

export const TIME = Date.parse('2026-03-04T05:06:07Z');
export const STAMP = '[04/Mar/2026:06:06:07 +0100]';
export const ACCESS_LINE = `192.0.2.1 - - ${STAMP} "GET /a HTTP/1.1" 200 5 "-" "curl"`;

// The lines that container runtimes write. Each holds a line of the container's output, or a piece of one.
import type { Container } from '../../ingest/input.js';
import { type Field, FieldFinder } from '../../json/field-finder.js';
import { type ByteText, decodeText, encodeText, toBytes } from './byte-text.js';

export interface ContainerLine {
  text: ByteText;
  container: Container;
  /** The line goes on in the next one of its stream. */
  partial: boolean;
}

const CRI_PREFIX = /^(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)) std(out|err) ([PF])(?::[^ ]*)?(?: |$)/;

/** `time stream tags content`, where the first tag is P (partial) or F (final). */
function parseCri(line: ByteText): ContainerLine | undefined {
  const prefix = CRI_PREFIX.exec(line);
  if (!prefix) return undefined;
  return {
    text: line.slice(prefix[0].length),
    container: { time: prefix[1], stream: prefix[2] === 'out' ? 'stdout' : 'stderr' },
    partial: prefix[3] === 'P',
  };
}

const ESCAPED_NON_ASCII = /\\u(?!00[0-7])[\da-f]{4}/i;
const ESCAPES = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|\\u(?!00[0-7])[\da-f]{4}/gi;

/** Turns escapes beyond ASCII into bytes, so that all that JSON.parse gives is byte text. */
function unescapeNonAscii(json: ByteText): ByteText {
  if (!json.includes('\\u') || !ESCAPED_NON_ASCII.test(json)) return json;
  return json.replace(ESCAPES, (run) => (run === '\\\\' ? run : encodeText(JSON.parse(`"${run}"`))));
}

const DOCKER_FIELDS = ['log', 'stream', 'time', 'attrs'];
const finder = new FieldFinder(DOCKER_FIELDS);
const [LOG, STREAM, TIME, ATTRS] = DOCKER_FIELDS.map((name) => finder.field(name));

/**
 * Docker's json-file: `{"log","stream","time"}`, where a `log` without a final newline is a piece.
 * It is scanned and not parsed, since any line may come here, and parsed JSON can take 50 times its size.
 */
function parseDocker(line: ByteText): ContainerLine | undefined {
  if (!line.startsWith('{') || finder.scan(toBytes(line), 0) !== line.length) return undefined;
  const stringIn = (field: Field): ByteText | undefined =>
    finder.has(field) && line[field.start] === '"'
      ? JSON.parse(unescapeNonAscii(line.slice(field.start, field.end)))
      : undefined;
  const [log, stream, time] = [stringIn(LOG), stringIn(STREAM), stringIn(TIME)];
  if (log === undefined || time === undefined || (stream !== 'stdout' && stream !== 'stderr'))
    return undefined;
  const partial = !log.endsWith('\n');
  const attrs = finder.has(ATTRS) ? decodeText(line.slice(ATTRS.start, ATTRS.end)) : undefined;
  return { text: partial ? log : log.slice(0, -1), container: { stream, time, attrs }, partial };
}

export const CONTAINER_FORMATS = { docker: parseDocker, cri: parseCri };

// Each input and output format, against the routing job. Speeds are in bytes of input, unpacked.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { topiclogPosting } from './collector.js';
import {
  type Contender,
  compare,
  figure,
  newFolder,
  ROOT,
  scaled,
  sized,
  topiclog,
  wanted,
  writeConfig,
} from './harness.js';
import {
  ALL,
  againstRoutingJob,
  type Entry,
  EPOCH,
  fileSource,
  type Input,
  keyOf,
  LEVELS,
  outputsOf,
  routingQueues,
  type Shape,
  standard,
  standardInput,
  topiclogOn,
  unsplit,
  type Variants,
  writeInput,
} from './job.js';
import {
  byNumbers,
  filesOf,
  IN_JSON,
  IN_QUOTED_JSON,
  IN_TEXT,
  inAnyOrder,
  numbersIn,
  piecesOf,
  sizeOf,
  tallyOf,
  verifyNumbers,
  verifyOutputs,
  verifyTally,
} from './verify.js';

const RECORDS = 500_000;
const records = () => standardInput(RECORDS);
const timeOf = ({ n }: Entry) => new Date(EPOCH + n).toISOString();

const reading = (name: string, input: Input, options: object, verify = verifyOutputs) =>
  topiclogOn(input, name, { sources: fileSource(input, options) }, verify);

/** Text names no system or type, so it is routed by its level alone. */
function text(name: string, shape: Shape, options: object = {}) {
  const input = writeInput(sized(RECORDS), shape, (entry) =>
    outputsOf({ ...entry, system: 'app', type: 'common' }),
  );
  return reading(name, input, options, byNumbers(IN_TEXT));
}

const textLine = (entry: Entry, length = 200) =>
  `${timeOf(entry)} ${LEVELS[entry.level].toUpperCase()} [worker-3] n=${entry.n} ${entry.text(length)}`;

const STACK = '\n\tat net.example.shop.OrderService.place(OrderService.java:214)'.repeat(12);

/** `pack` puts a pino line in another format, from which it must arrive as it was. */
function packed(format: string, pack: (line: string, entry: Entry) => string) {
  let line = '';
  const shape: Shape = (entry) => {
    line = standard(entry);
    return pack(line, entry);
  };
  return reading(
    format,
    writeInput(sized(RECORDS), shape, outputsOf, () => line),
    { format },
  );
}

function converted(file: string, convert: (bytes: Buffer) => Buffer, start = Buffer.alloc(0)) {
  const path = join(newFolder(), file);
  appendFileSync(path, start);
  for (const piece of piecesOf(records().path)) appendFileSync(path, convert(piece));
  return { ...records(), path, bytes: Math.max(sizeOf(path), records().bytes) };
}

const INPUTS: Variants = {
  text: (name) => text(name, (entry) => textLine(entry)),
  multiline: (name) =>
    text(name, (entry) => textLine(entry, 100) + (entry.level >= 40 ? STACK : ''), {
      multiline: { start: '^\\d{4}-\\d\\d-\\d\\d' },
    }),
  logfmt: (name) =>
    packed(name, (line) =>
      line
        .slice(1, -1)
        .replace(/,?"(\w+)":(?:"([a-z][\w.-]*)"(?=,))?/g, ' $1=$2')
        .slice(1),
    ),
  docker: (name) =>
    packed(name, (line, entry) =>
      JSON.stringify({ log: `${line}\n`, stream: 'stdout', time: timeOf(entry) }),
    ),
  cri: (name) => packed(name, (line, entry) => `${timeOf(entry)} stdout F ${line}`),
  'cri with text': (name) =>
    text(name, (entry) => `${timeOf(entry)} stdout F ${textLine(entry, 160)}`, { format: 'cri' }),
  'utf-16': (name) =>
    reading(
      name,
      converted('in.ndjson', (bytes) => Buffer.from(String(bytes), 'utf16le'), Buffer.of(0xff, 0xfe)),
      {},
    ),
  gzip: (name) =>
    reading(
      name,
      converted('in.ndjson.gz', (bytes) => gzipSync(bytes, { level: 1 })),
      {},
    ),
};

/** `mark` stands before a record's number in the body. Loki and OTLP group a request's records, out of order. */
const posting = (format: string, mark = IN_JSON, ordered = true) =>
  topiclogPosting(records(), format, { format }, (output, bodies, expected) => {
    verifyNumbers(output, numbersIn(bodies, mark), expected, ordered);
  });

/** Every record goes to stdout, which is a pipe. */
function printing(name: string, format: 'json' | 'pretty'): Contender {
  const input = unsplit(records());
  return {
    name,
    records: input.records,
    bytes: input.bytes,
    async run(dir) {
      const queues = { all: { bindings: ['#'], sinks: { out: { type: 'console', format } } } };
      writeConfig(dir, { sources: fileSource(input), queues });
      const running = topiclog(['run', '--once'], dir, ['ignore', 'pipe']);
      const [measured, chunks] = await Promise.all([running.finish(), running.child.stdout?.toArray()]);
      for (const chunk of chunks ?? []) appendFileSync(join(dir, ALL), chunk);
      (format === 'json' ? verifyOutputs : byNumbers(IN_TEXT))(dir, input);
      return measured;
    },
  };
}

const writing = (name: string, sink: (queue: string) => object, verify = verifyOutputs, input = records()) =>
  topiclogOn(input, name, { queues: routingQueues({}, (queue) => ({ out: sink(queue) })) }, verify);

const OUTPUTS: Variants = {
  json: (name) => posting(name),
  gzip: (name) =>
    topiclogPosting(records(), name, { gzip: true }, (output, bodies, expected) =>
      verifyTally(output, tallyOf(bodies.map((body) => gunzipSync(body))), expected),
    ),
  loki: (name) => posting(name, IN_QUOTED_JSON, false),
  elasticsearch: (name) => posting(name),
  otlp: (name) => posting(name, '"n","value":{"intValue":"', false),
  splunk: (name) => posting(name),
  datadog: (name) => posting(name),
  'console json': (name) => printing(name, 'json'),
  'console pretty': (name) => printing(name, 'pretty'),
  'templated disk': (name) =>
    writing(name, (queue) => ({ type: 'disk', path: `${queue}.{system}.{level}.log` }), inAnyOrder),
  'rotating disk': (name) =>
    writing(
      name,
      (queue) => ({ type: 'disk', path: `${queue}.log`, rotate: { size: scaled(10e6) } }),
      (dir, { expected }) => {
        for (const [output, tally] of expected) verifyTally(output, tallyOf(filesOf(dir, output)), tally);
      },
    ),
  module: (name) =>
    writing(name, (queue) => ({
      type: 'module',
      module: join(ROOT, 'test/bench/apps/file-sink.js'),
      options: { path: `${queue}.log` },
    })),
  includeKey: (name) =>
    writing(
      name,
      (queue) => ({ type: 'disk', path: `${queue}.log`, includeKey: true }),
      verifyOutputs,
      writeInput(
        sized(RECORDS),
        standard,
        outputsOf,
        (line, entry) => `${line.slice(0, -1)},"logKey":"${keyOf(entry)}"}`,
      ),
    ),
};

/** A request for each record costs far more than the record, so plain posts of one record are the measure. */
async function webhooks() {
  const title = 'webhooks';
  if (!wanted(title)) return;
  const input = writeInput(scaled(10_000));
  const each = (name: string, options: object) =>
    topiclogPosting(input, name, options, (output, bodies, expected) =>
      verifyNumbers(output, numbersIn(bodies, IN_JSON), expected),
    );
  const { plain, body } = await compare(title, input, [
    each('plain', { batch: { records: 1 } }),
    each('body', { body: { n: '{n}', text: '{system} on {hostname}: {msg}' } }),
  ]);
  figure(`${title}: body, share of the speed of plain posts`, body.rate / plain.rate, { atLeast: 0.7 });
}

export default async function formats() {
  await againstRoutingJob('input formats', INPUTS, () => 0.25);
  await againstRoutingJob('output formats', OUTPUTS, () => 0.25);
  await webhooks();
}

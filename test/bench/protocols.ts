// The routing job's records as OTLP and as forward chunks, into one file, beside Fluent Bit's same inputs.
import { once } from 'node:events';
import { closeSync, openSync, readSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { encode } from '@msgpack/msgpack';
import { Pool } from 'undici';
import { countNewlines } from '../../src/json/tokens.js';
import { anyValue, otlpProtobuf, otlpRequest } from '../sources/http/protobuf.js';
import { freePort } from '../support/port.js';
import { type Contender, compare, figure, scaled, startDaemon, wanted, writeConfig } from './harness.js';
import { ALL, diskQueue, linesOf, writeInput } from './job.js';
import { hasFluentBit, startFluentBit } from './peers.js';
import { filesOf, numbersIn, sizeOf } from './verify.js';

const PER_CHUNK = 1000;
/** So many different chunks are sent again and again, since encoding them takes longer than the job. */
const CHUNKS = 20;

type Send = (port: number, chunks: Buffer[]) => Promise<unknown>;
type LogRecord = { time: number };

interface Job {
  /** The names of the input in topiclog and in Fluent Bit. */
  input: [string, string];
  encode(records: LogRecord[]): Buffer;
  send: Send;
}

const posting =
  (contentType: string): Send =>
  async (port, chunks) => {
    const pool = new Pool(`http://127.0.0.1:${port}`, { connections: 4 });
    const request = { method: 'POST', path: '/v1/logs', headers: { 'content-type': contentType } } as const;
    await Promise.all(
      chunks.map(async (chunk) => {
        const { statusCode, body } = await pool.request({ ...request, body: chunk });
        if (statusCode >= 300) throw new Error(`the source answered ${statusCode}`);
        await body.dump();
      }),
    );
    await pool.close();
  };

const ACK_BYTES = encode({ ack: 'id' }).length;

const streaming: Send = async (port, chunks) => {
  const socket = connect(port, '127.0.0.1').resume();
  for (const chunk of chunks) socket.write(chunk);
  while (socket.bytesRead < chunks.length * ACK_BYTES) await once(socket, 'data');
  socket.destroy();
};

/** The fields are in the body, as Fluent Bit's file output leaves attributes out. */
const exported = (records: LogRecord[]) =>
  otlpRequest(
    records.map((record) => ({ timeUnixNano: `${record.time}000000`, body: anyValue(record) })),
    {},
  );

const JOBS: Record<string, Job> = {
  'OTLP in protobuf': {
    input: ['http', 'opentelemetry'],
    encode: (records) => otlpProtobuf(exported(records)),
    send: posting('application/x-protobuf'),
  },
  'OTLP in JSON': {
    input: ['http', 'opentelemetry'],
    encode: (records) => Buffer.from(JSON.stringify(exported(records))),
    send: posting('application/json'),
  },
  forward: {
    input: ['forward', 'forward'],
    encode(records) {
      const entries = records.map((record) => encode([Math.floor(record.time / 1000), record]));
      return Buffer.from(encode(['app', Buffer.concat(entries), { chunk: 'id' }]));
    },
    send: streaming,
  },
};

/** Counts the lines of a growing file, reading each byte once. */
function lineCounter(path: string) {
  const buffer = Buffer.allocUnsafe(1 << 22);
  let [position, lines] = [0, 0];
  return () => {
    while (position < sizeOf(path)) {
      const file = openSync(path, 'r');
      const read = readSync(file, buffer, { position });
      closeSync(file);
      position += read;
      lines += countNewlines(buffer.subarray(0, read));
    }
    return lines;
  };
}

function receiver(name: string, { input, send }: Job, chunks: Buffer[]): Contender {
  const records = chunks.length * PER_CHUNK;
  async function start(dir: string, port: number) {
    if (name === 'topiclog') {
      const queues = { all: diskQueue(ALL, ['#']) };
      writeConfig(dir, { sources: { in: { type: input[0], listen: port } }, queues });
      return startDaemon(dir);
    }
    const listener = {
      name: input[1],
      listen: '127.0.0.1',
      port,
      buffer_chunk_size: '1M',
      buffer_max_size: '8M',
    };
    const running = startFluentBit(dir, listener, [
      { name: 'file', path: dir, file: ALL, format: 'plain', match: '*' },
    ]);
    await sleep(1000); // It says nothing when it is ready.
    return running;
  }
  return {
    name,
    async run(dir) {
      const port = await freePort();
      const running = await start(dir, port);
      const [began, lines] = [performance.now(), lineCounter(join(dir, ALL))];
      await Promise.all([send(port, chunks), running.until(() => lines() >= records)]);
      const measured = { ...running.measure(), seconds: (performance.now() - began) / 1000 };
      await running.stop('SIGKILL');
      const copies = new Uint32Array(CHUNKS * PER_CHUNK);
      for (const n of numbersIn(filesOf(dir, ALL))) copies[n]++;
      if (copies.some((count) => count !== chunks.length / CHUNKS))
        throw new Error(`${name} did not write each record once`);
      return measured;
    },
  };
}

export default async function protocols() {
  const lines = linesOf(writeInput(CHUNKS * PER_CHUNK));
  for (const [title, job] of Object.entries(JOBS).filter(([title]) => wanted(title))) {
    const different = Array.from({ length: CHUNKS }, (_, chunk) =>
      job.encode(Array.from({ length: PER_CHUNK }, (_, n) => JSON.parse(`${lines(chunk * PER_CHUNK + n)}`))),
    );
    const chunks: Buffer[] = Array(scaled(25)).fill(different).flat();
    const names = hasFluentBit ? ['topiclog', 'fluent-bit'] : ['topiclog'];
    const size = {
      records: chunks.length * PER_CHUNK,
      bytes: chunks.reduce((sum, { length }) => sum + length, 0),
    };
    const results = await compare(
      title,
      { ...size, rounds: 3 },
      names.map((name) => receiver(name, job, chunks)),
    );
    if (hasFluentBit)
      figure(`${title}, times Fluent Bit`, results.topiclog.rate / results['fluent-bit'].rate, {
        atLeast: 2,
      });
  }
}

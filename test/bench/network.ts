// The routing job over loopback: in by TCP, HTTP and syslog, and out by HTTP.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Pool } from 'undici';
import { startCollector, topiclogPosting } from './collector.js';
import {
  type Contender,
  compare,
  figure,
  type Running,
  sized,
  startDaemon,
  wanted,
  writeConfig,
} from './harness.js';
import {
  againstRoutingJob,
  type Entry,
  EPOCH,
  type Input,
  outputsOf,
  routingQueues,
  standard,
  standardInput,
  writeInput,
} from './job.js';
import {
  hasFluentBit,
  httpOutputs,
  ROUTING_RULES,
  rsyslogActions,
  startFluentBit,
  startRsyslog,
  tailInput,
} from './peers.js';
import {
  IN_JSON,
  IN_QUOTED_JSON,
  inAnyOrder,
  numbersIn,
  outputsComplete,
  piecesOf,
  sizeOf,
  verifyNumbers,
  verifyOutputs,
} from './verify.js';

/** Senders have their bytes ready in memory, so they cost little but the kernel's copy. */
type Send = (port: number) => Promise<unknown>;

function streaming({ path }: Input): Send {
  const pieces = [...piecesOf(path)];
  return (port) => once(Readable.from(pieces).pipe(connect(port, '127.0.0.1')).resume(), 'close');
}

/** Four connections, each with one request of about 1 MB under way. */
function posting(input: Input): Send {
  const bodies = [...piecesOf(input.path, 1e6)];
  return async (port) => {
    const pool = new Pool(`http://127.0.0.1:${port}`, { connections: 4 });
    const requests = bodies.map(async (body) => {
      const { statusCode } = await pool.request({ method: 'POST', path: '/logs', body });
      if (statusCode !== 204) throw new Error(`the http source answered ${statusCode}`);
    });
    await Promise.all(requests);
    await pool.close();
  };
}

type Listen = (dir: string) => Promise<[Running, port: number]>;

const source =
  (type: string): Listen =>
  async (dir) => {
    writeConfig(dir, { sources: { in: { type, listen: 0 } }, queues: routingQueues() });
    const daemon = await startDaemon(dir);
    return [daemon, Number(/listens on \S+:(\d+)/.exec(daemon.stderr())?.[1])];
  };

const imtcp: Listen = async (dir) => {
  const portFile = join(dir, 'port');
  const input = `module(load="imtcp")
input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="${portFile}" ruleset="route")`;
  const rsyslog = startRsyslog(dir, input, rsyslogActions(dir, ROUTING_RULES));
  // It names the port just before it listens there.
  await rsyslog.until(() => sizeOf(portFile) > 0 && rsyslog.measure().seconds > 0.3);
  return [rsyslog, Number(readFileSync(portFile, 'utf8'))];
};

/** Timed from the first byte sent until the outputs are complete. */
const receiver = (
  name: string,
  input: Input,
  listen: Listen,
  send: Send,
  verify = verifyOutputs,
): Contender => ({
  name,
  records: input.records,
  bytes: input.bytes,
  async run(dir) {
    const [running, port] = await listen(dir);
    const began = performance.now();
    await Promise.all([send(port), running.until(() => outputsComplete(dir, input))]);
    const measured = { ...running.measure(), seconds: (performance.now() - began) / 1000 };
    await running.stop('SIGKILL');
    verify(dir, input);
    return measured;
  },
});

async function networkIn(title: string) {
  const input = standardInput();
  const stream = streaming(input);
  const results = await compare(title, { ...input, rounds: 3 }, [
    receiver('tcp', input, source('tcp'), stream),
    receiver('http', input, source('http'), posting(input), inAnyOrder),
    receiver('rsyslog', input, imtcp, stream),
  ]);
  for (const type of ['tcp', 'http'])
    figure(`${type} in, times rsyslog's imtcp`, results[type].rate / results.rsyslog.rate, { atLeast: 2 });
}

const SEVERITIES: Record<number, [number, string]> = {
  20: [7, 'debug'],
  30: [6, 'info'],
  40: [4, 'warning'],
  50: [3, 'err'],
};

/** RFC 5424 messages, whose text is a line of words or a pino record. */
function syslog(name: string, json: boolean) {
  const timeOf = ({ n }: Entry) => new Date(EPOCH + n).toISOString();
  const message = (entry: Entry) => {
    const header = `<${128 + SEVERITIES[entry.level][0]}>1 ${timeOf(entry)} web-01 ${entry.system} 4242 - -`;
    return `${header} ${json ? standard(entry) : entry.text(190)}`;
  };
  const record = (line: string, entry: Entry) => {
    const text = line.slice(line.indexOf(' - - ') + 5);
    const [time, app, severity] = [timeOf(entry), entry.system, SEVERITIES[entry.level][1]];
    if (!json)
      return JSON.stringify({
        time,
        severity,
        facility: 'local0',
        hostname: 'web-01',
        app,
        pid: 4242,
        msg: text,
      });
    const header = JSON.stringify({
      severity,
      facility: 'local0',
      app,
      syslog: { time, hostname: 'web-01', pid: 4242 },
    });
    return `${header.slice(0, -1)},${text.slice(1)}`;
  };
  const outputs = (entry: Entry) => outputsOf(json ? entry : { ...entry, type: 'common' });
  const input = writeInput(sized(300_000), message, outputs, record);
  return receiver(name, input, source('syslog'), streaming(input));
}

const QUIET_MS = 1500;
const PARSER = { name: 'parser', key_name: 'log', parser: 'json' };

/** Only when it parses do the same records arrive. Otherwise each comes as a string, in `{"log":…}`. */
const fluentBitPosting = (input: Input, name: string, parse: boolean): Contender => ({
  name,
  rounds: parse ? 1 : undefined,
  async run(dir) {
    using collector = await startCollector({ keep: true });
    const running = startFluentBit(
      dir,
      tailInput(input.path),
      httpOutputs(collector.port, parse ? [PARSER] : []),
    );
    const received = (output: string) =>
      numbersIn(collector.bodies(output), parse ? IN_JSON : IN_QUOTED_JSON);
    // Counting is left until it has gone quiet, and its time ends at its last request.
    await running.until(() => collector.lastAt > 0 && performance.now() - collector.lastAt > QUIET_MS);
    const { peakMiB } = running.measure();
    await running.stop('SIGKILL');
    for (const [output, expected] of input.expected) verifyNumbers(output, received(output), expected, false);
    return { seconds: (collector.lastAt - running.began) / 1000, peakMiB };
  },
});

async function fileToHttp(title: string) {
  const input = standardInput();
  const [same, wrapped] = ['Fluent Bit, the same records', 'Fluent Bit, lines as strings'];
  const peers = hasFluentBit
    ? [fluentBitPosting(input, same, true), fluentBitPosting(input, wrapped, false)]
    : [];
  const results = await compare(title, { ...input, rounds: 3 }, [
    topiclogPosting(input, 'topiclog'),
    ...peers,
  ]);
  console.log("  rsyslog is left out: Debian's build has no omhttp");
  for (const { name } of peers)
    figure(`${title}, times ${name}`, results.topiclog.rate / results[name].rate, { atLeast: 2 });
  figure(`${title}, peak MiB`, results.topiclog.peakMiB ?? 0, { atMost: 150 });
}

export default async function network() {
  if (wanted('tcp and http in')) await networkIn('tcp and http in');
  const messages = {
    text: (name: string) => syslog(name, false),
    JSON: (name: string) => syslog(name, true),
  };
  await againstRoutingJob('syslog in', messages, () => 0.25);
  if (wanted('file to HTTP')) await fileToHttp('file to HTTP');
}

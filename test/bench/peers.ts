// rsyslog and Fluent Bit at their fastest: in memory, matching raw text, syncing nothing.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Contender, launch, type Running, writeConfig } from './harness.js';
import type { Input } from './job.js';
import { outputsComplete, verifyOutputs } from './verify.js';

/** For each output file, the texts of which a line must hold one. */
export type Rules = Record<string, string[]>;

export const ROUTING_RULES: Rules = {
  'q1.log': ['"system":"core"', '"type":"important"', '{"level":50,'],
  'q2.log': ['{"level":30,'],
};

const installed = (command: string) =>
  spawnSync(command, [command === 'rsyslogd' ? '-v' : '--version']).status === 0;
export const hasFluentBit = installed('fluent-bit');
if (!installed('rsyslogd'))
  throw new Error('the bench needs rsyslogd on PATH (Debian: apt-get install rsyslog)');
if (!hasFluentBit) console.log('fluent-bit is not on PATH, so it is left out');

/** `input` loads a module and feeds the ruleset "route", whose body is `actions`. */
export function startRsyslog(dir: string, input: string, actions: string) {
  mkdirSync(join(dir, 'state'));
  const config = `global(workDirectory="${dir}/state")
template(name="line" type="string" string="%rawmsg%\\n")
ruleset(name="route" queue.type="FixedArray" queue.size="50000" queue.dequeueBatchSize="2048" queue.workerThreads="1") {
${actions}
}
${input}
`;
  writeFileSync(join(dir, 'rsyslog.conf'), config);
  return launch('rsyslogd', ['-n', '-f', join(dir, 'rsyslog.conf'), '-i', join(dir, 'rsyslog.pid')], dir);
}

export const rsyslogActions = (dir: string, rules: Rules) =>
  Object.entries(rules)
    .map(([file, texts]) => {
      const condition = texts.map((text) => `$rawmsg contains '${text}'`).join(' or ');
      return `if ${condition} then action(type="omfile" file="${dir}/${file}" template="line" ioBufferSize="256k" flushOnTXEnd="on")`;
    })
    .join('\n');

export const tailInput = (path: string) => ({
  name: 'tail',
  path,
  tag: 'in',
  read_from_head: true,
  buffer_chunk_size: '512k',
  buffer_max_size: '512k',
  static_batch_size: '2M',
  file_cache_advise: false,
});

export const fileOutputs = (dir: string, rules = ROUTING_RULES) =>
  Object.entries(rules).map(([file, texts]) => ({
    name: 'file',
    path: dir,
    file,
    format: 'template',
    template: '{log}',
    match: 'in',
    processors: grepFor(texts),
  }));

/** Without a parser among `processors`, each line arrives as a string, in `{"log":…}`. */
export const httpOutputs = (port: number, processors: object[] = []) =>
  Object.entries(ROUTING_RULES).map(([output, texts]) => ({
    name: 'http',
    match: 'in',
    host: '127.0.0.1',
    port,
    uri: `/${output}`,
    format: 'json_lines',
    json_date_key: false,
    processors: { logs: [...grepFor(texts).logs, ...processors] },
  }));

export function startFluentBit(dir: string, input: object, outputs: object[]) {
  const service = { flush: 0.2, grace: 1, log_level: 'warn', http_server: 'off' };
  writeConfig(
    dir,
    {
      service,
      parsers: [{ name: 'json', format: 'json' }],
      pipeline: { inputs: [input], outputs },
    },
    'fluent-bit.yaml',
  );
  return launch('fluent-bit', ['-c', join(dir, 'fluent-bit.yaml')], dir);
}

/** A text that opens a line is matched only there, which is faster. */
export const grepFor = (texts: string[]) => ({
  logs: [
    { name: 'grep', logical_op: 'or', regex: texts.map((text) => `log ${text.replace(/^\{/, '^\\{')}`) },
  ],
});

/** A peer does not exit, so it is timed until its outputs are complete. */
const peer = (name: string, input: Input, start: (dir: string) => Running): Contender => ({
  name,
  async run(dir) {
    const running = start(dir);
    await running.until(() => outputsComplete(dir, input));
    const measured = running.measure();
    await running.stop('SIGKILL');
    verifyOutputs(dir, input);
    return measured;
  },
});

export function peersOn(input: Input, rules = ROUTING_RULES): Contender[] {
  const imfile = `module(load="imfile")\ninput(type="imfile" file="${input.path}" tag="in" ruleset="route")`;
  return [
    peer('rsyslog', input, (dir) => startRsyslog(dir, imfile, rsyslogActions(dir, rules))),
    ...(hasFluentBit
      ? [
          peer('fluent-bit', input, (dir) =>
            startFluentBit(dir, tailInput(input.path), fileOutputs(dir, rules)),
          ),
        ]
      : []),
  ];
}

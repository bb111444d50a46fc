// The edit job: rename one field, remove one and add one, and write all to one file. Then other steps, each alone.

import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Contender, compare, figure, newFolder, sized, wanted } from './harness.js';
import {
  ALL,
  diskQueue,
  type Entry,
  type Input,
  pinoShape,
  standard,
  standardInput,
  topiclogOn,
  unsplit,
  writeInput,
} from './job.js';
import { hasFluentBit, startFluentBit, tailInput } from './peers.js';
import { byNumbers, piecesOf, sizeOf } from './verify.js';

const EDITS = [{ rename: { requestId: 'request_id' } }, { remove: ['pid'] }, { set: { env: 'prod' } }];
const MODULE = `export default (record) => {
  record.request_id = record.requestId;
  record.env = 'prod';
  delete record.requestId;
  delete record.pid;
  return record;
};`;

const toAll = () => [ALL];
const appended = (line: string, fields: string) => `${line.slice(0, -1)},${fields}}`;
const edited = (line: string) =>
  appended(line.replace('"requestId"', '"request_id"').replace('"pid":4242,', ''), '"env":"prod"');

function editedByModule(line: string) {
  const { requestId, pid: _, ...rest } = JSON.parse(line);
  return JSON.stringify({ ...rest, request_id: requestId, env: 'prod' });
}

const withSteps = (name: string, input: Input, steps: object[], queue: object = {}) =>
  topiclogOn(input, name, { steps, queues: { all: diskQueue(ALL, ['#'], queue) } });

function endsWithRecord(path: string, n: number) {
  const end = Buffer.alloc(400);
  if (sizeOf(path) < end.length) return false;
  const file = openSync(path, 'r');
  readSync(file, end, { position: sizeOf(path) - end.length });
  closeSync(file);
  return end.includes(`"n":${n},`) && end.at(-1) === 10;
}

/** In memory, syncing nothing. It respells some decimals, so its records are checked by number, and the first by name. */
const fluentBitOn = (input: Input): Contender => ({
  name: 'fluent-bit',
  async run(dir) {
    const logs = [{ name: 'modify', rename: 'requestId request_id', remove: 'pid', add: 'env prod' }];
    const running = startFluentBit(dir, { ...tailInput(input.path), parser: 'json', processors: { logs } }, [
      { name: 'file', path: dir, file: ALL, format: 'plain', match: 'in' },
    ]);
    await running.until(() => endsWithRecord(join(dir, ALL), input.records - 1));
    const measured = running.measure();
    await running.stop('SIGKILL');
    byNumbers()(dir, input);
    const [[made], [given]] = [join(dir, ALL), input.path].map((path) =>
      `${piecesOf(path).next().value}`.split('\n', 1),
    );
    const namesIn = (line: string) => Object.keys(JSON.parse(line)).join();
    if (namesIn(made) !== namesIn(edited(given))) throw new Error(`Fluent Bit made ${made}`);
    return measured;
  },
});

async function editJob() {
  const records = sized(1_000_000);
  const module = join(newFolder(), 'edit.mjs');
  writeFileSync(module, MODULE);
  const input = writeInput(records, standard, toAll, edited);
  const results = await compare('the edit job', { ...input, rounds: 3 }, [
    withSteps('no steps', unsplit(standardInput()), []),
    withSteps('steps', input, EDITS),
    withSteps("a queue's steps", input, [], { steps: EDITS }),
    {
      ...withSteps('a module', writeInput(records, standard, toAll, editedByModule), [{ module }]),
      rounds: 2,
    },
    ...(hasFluentBit ? [{ ...fluentBitOn(input), rounds: 2 }] : []),
  ]);
  for (const [name, atLeast] of Object.entries({ steps: 4, 'a module': 1 })) {
    const { rate, peakMiB = 0 } = results[name];
    if (hasFluentBit)
      figure(`the edit job by ${name}, times Fluent Bit`, rate / results['fluent-bit'].rate, { atLeast });
    figure(`the edit job by ${name}, peak MiB`, peakMiB, { atMost: 150 });
  }
}

async function otherSteps() {
  const records = sized(250_000);
  const payload = ({ n }: Entry) => ({ order: n, state: 'paid' });
  const withPayload = pinoShape(30, (entry) => ({ payload: JSON.stringify(payload(entry)) }));
  const parsed = (line: string) =>
    line.replace(/"payload":".*?\}",(.*)\}/, (_, rest) => `${rest},${JSON.parse(line).payload.slice(1)}`);
  const oneOff = pinoShape(68, ({ n }) => ({ [`user${n}`]: true }));
  const notDebug = ({ level }: Entry) => (level === 20 ? [] : [ALL]);
  const described = (line: string, { system, n }: Entry) => appended(line, `"what":"${system} ${n}"`);
  const results = await compare('other steps', { records, rounds: 1 }, [
    withSteps('no steps', writeInput(records, standard, toAll), []),
    withSteps('drop by level', writeInput(records, standard, notDebug), [
      { drop: { level: { lt: 'info' } } },
    ]),
    withSteps('drop by matches', writeInput(records, standard, toAll), [
      { drop: { msg: { matches: 'panic\\s+\\d+' } } },
    ]),
    withSteps('set with placeholders', writeInput(records, standard, toAll, described), [
      { set: { what: '{system} {n}' } },
    ]),
    withSteps('parse', writeInput(records, withPayload, toAll, parsed), [
      { parse: { field: 'payload', format: 'json' } },
      { remove: ['payload'] },
    ]),
    withSteps('edits where no layout repeats', writeInput(records, oneOff, toAll, edited), EDITS),
  ]);
  const { 'no steps': plain, ...others } = results;
  for (const [name, { rate }] of Object.entries(others))
    figure(`${name}, share of the speed with no steps`, rate / plain.rate);
}

export default async function () {
  if (wanted('the edit job')) await editJob();
  if (wanted('other steps')) await otherSteps();
}

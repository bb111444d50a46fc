// What must hold, whatever happened.
import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';
import type { DiskSinkOptions } from '../../sinks/disk/options.js';
import type { DeadLetter } from '../../src/pipeline/backlogs.js';
import type { Status } from '../../src/pipeline/status.js';
import type { FakeDisk } from './fake-disk.js';
import type { Remote } from './remote.js';
import { checkpointsAfter, type LogRecord, QUEUES, type Scenario } from './scenario.js';

function totals(status: Status, queue: string) {
  const sinks = Object.entries(status.sinks).filter(([id]) => id.startsWith(`${queue}/`));
  const sum = (name: 'delivered' | 'dead' | 'dropped') =>
    sinks.reduce((total, [, sink]) => total + sink[name], 0);
  return {
    delivered: sum('delivered'),
    dead: sum('dead'),
    dropped: sum('dropped'),
    backlog: sinks[0][1].backlog,
  };
}

/** In each queue, accepted = delivered + dead + dropped + backlog, and only a lossy one drops. */
export function checkCounts({ config, records }: Scenario, accepted: number, status: Status) {
  assert.equal(status.spool.damaged, 0, 'a crash was taken for damage');
  for (const queue of Object.keys(config.queues).filter((name) => name in QUEUES)) {
    const { delivered, dead, dropped, backlog } = totals(status, queue);
    const owed = records.slice(0, accepted).filter(QUEUES[queue].takes).length;
    assert.equal(delivered + dead + dropped + backlog, owed, `the counts of ${queue} do not add up`);
    if (queue !== 'lossy') assert.equal(dropped, 0, `${queue} dropped records`);
  }
  for (const [id, { droppedBy }] of Object.entries(status.sinks))
    assert(!droppedBy.damaged, `${id} lost records`);
}

/** The source gets back just the checkpoints that it had set, and none that it had deleted. */
export function checkCheckpoints(scenario: Scenario, accepted: number, stored: ReadonlyMap<string, unknown>) {
  const set = Object.entries(checkpointsAfter(scenario, 0, accepted)).filter(([, value]) => value !== null);
  assert.deepEqual(stored, new Map(accepted === 0 ? [] : set));
}

/** A changed byte costs only counted records, and is kept for the user to look at. */
export function checkDamage({ records }: Scenario, disk: FakeDisk, status: Status, mark: string) {
  const owed = records.filter(QUEUES.plain.takes).map(({ line }) => line);
  const lines = linesIn(outputsOf(disk, 'plain'));
  assert.deepEqual(
    lines,
    owed.filter((line) => lines.includes(line)),
  );
  assert.equal(owed.length - lines.length, status.sinks['plain/file'].droppedBy.damaged);
  const copies = disk.filesIn('/data/spool/damaged');
  assert(
    copies.some(([, file]) => file.cached.view().includes(mark)),
    'the damaged bytes were not set aside',
  );
}

interface Output {
  /** The path without what rotation adds. */
  origin: string;
  text: string;
}

/** A queue's files, oldest first. */
function outputsOf(disk: FakeDisk, queue: string): Output[] {
  const texts = new Map<string, string>();
  for (const [path, file] of disk.filesIn(`/logs/${queue}`)) {
    if (path.endsWith('.tmp')) continue;
    const name = path.replace(/\.gz$/, '');
    const text = String(name === path ? file.cached.view() : gunzipSync(file.cached.view()));
    assert.equal(texts.get(name) ?? text, text, `${name} differs from its compressed copy`);
    texts.set(name, text);
  }
  return [...texts]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, text]) => ({ origin: name.replace(/\..*/, ''), text }));
}

const linesIn = (outputs: Output[]) => outputs.flatMap(({ text }) => text.split('\n').slice(0, -1));

/** For a file that another program appends to, whose lines a crash may tear as well. */
function withoutOtherLines(output: Output, owed: LogRecord[]): Output {
  const own = linesIn([output]).filter((line) => owed.some((record) => record.line === line));
  return { ...output, text: own.map((line) => `${line}\n`).join('') };
}

function checkExactlyOnce(outputs: Output[], owed: LogRecord[], { rotate }: DiskSinkOptions) {
  for (const { origin, text } of outputs) {
    assert(text === '' || text.endsWith('\n'), `${origin} ends in a torn line`);
    const fits = Buffer.byteLength(text) <= (rotate?.size ?? Infinity) || !text.trimEnd().includes('\n');
    assert(fits, `${origin} is over its size`);
  }
  if (rotate?.keepFiles !== undefined && outputs.length > rotate.keepFiles) {
    outputs = outputs.slice(-rotate.keepFiles - 1);
    owed = owed.slice(-linesIn(outputs).length);
  }
  const placeOf = new Map(owed.map(({ line }, place) => [line, place]));
  for (const origin of new Set(outputs.map((output) => output.origin))) {
    let last = -1;
    for (const line of linesIn(outputs.filter((output) => output.origin === origin))) {
      const place =
        placeOf.get(line) ?? assert.fail(`${origin} has a torn or repeated line: ${JSON.stringify(line)}`);
      assert(place > last, `${origin} has a line out of order: ${line}`);
      assert.match(
        origin,
        new RegExp(`/(file$|_other|${owed[place].system})`),
        `${line} is in the wrong file`,
      );
      placeOf.delete(line);
      last = place;
    }
  }
  assert.deepEqual([...placeOf.keys()], [], 'records are missing from the files');
}

/** Once all is drained: files have each record once and in order, and other outputs at least once. */
export function checkOutputs(
  { config, records, meddling }: Scenario,
  { disk, remote, status, dead }: { disk: FakeDisk; remote: Remote; status: Status; dead: DeadLetter[] },
) {
  for (const [queue, { sinks }] of Object.entries(config.queues).filter(([name]) => name in QUEUES)) {
    const owed = records.filter(QUEUES[queue].takes);
    const outputs = outputsOf(disk, queue);
    const counts = totals(status, queue);
    assert.equal(counts.backlog, 0, `${queue} has a backlog again`);
    if (queue === 'plain' || queue === 'rotated') {
      const shared = queue === 'plain' && meddling === 'append';
      checkExactlyOnce(
        shared ? outputs.map((output) => withoutOtherLines(output, owed)) : outputs,
        owed,
        sinks.file as DiskSinkOptions,
      );
      continue;
    }
    const lines = new Set(owed.map(({ line }) => line));
    const taken = remote.taken.get(`${queue}/remote`) ?? [];
    for (const line of taken) assert(lines.has(line), `${queue} sent what it was not owed: ${line}`);
    const buried = dead.filter(({ sink }) => sink === `${queue}/remote`).map(({ line }) => line);
    const poison = owed.filter(({ line, poison }) => poison && buried.includes(line));
    assert.equal(
      poison.length,
      counts.dead,
      `the dead letters of ${queue} are not its poison records, once each`,
    );
    for (const line of [...linesIn(outputs), ...taken, ...buried]) lines.delete(line);
    assert(lines.size <= counts.dropped, `${queue} lost records that it did not count: ${[...lines]}`);
  }
}

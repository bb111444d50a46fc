// `topiclog search` on retained records and on their file, beside jq and ripgrep on that file.
import assert from 'node:assert/strict';
import { appendFileSync, closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  BIN,
  type Contender,
  compare,
  figure,
  launch,
  newFolder,
  sized,
  topiclog,
  wanted,
  writeConfig,
} from './harness.js';
import { entries, keyOf, pinoShape } from './job.js';

/** The records' times cover this long, at any scale. */
const SPAN_MS = 3 * 3_600_000;
/** jq reads only this share of the file, since all of it would take over 40 s. */
const JQ_SHARE = 0.1;
const MAX_MIB = 150;

interface Fields {
  n: number;
  time: number;
  requestId: string;
}

function writeLogs(dir: string, records: number, end: number) {
  const head = Math.ceil(records * JQ_SHARE);
  const failed: string[] = [];
  const keys = new Map<string, number>();
  let [pending, bytes] = ['', 0];
  let rare = '';
  const shape = pinoShape(35, ({ n, random }) => ({
    time: end - Math.ceil(((records - n) * SPAN_MS) / records),
    // A few records to a request. Many ids start alike: r7, r70, r700.
    req: { id: `r${n >> 2}` },
    status: random() < 0.005 ? 503 : 200,
  }));
  for (const entry of entries(records)) {
    const line = `${shape(entry)}\n`;
    if (entry.n === head >> 1) rare = line;
    if (line.includes('"status":503')) failed.push(line);
    keys.set(keyOf(entry), (keys.get(keyOf(entry)) ?? 0) + 1);
    pending += line;
    if (pending.length < 1e6 && entry.n !== head - 1 && entry.n !== records - 1) continue;
    for (const name of entry.n < head ? ['all.log', 'head.log'] : ['all.log'])
      appendFileSync(join(dir, name), pending);
    bytes += pending.length;
    pending = '';
  }
  return { head, bytes, keys, failed, rare: JSON.parse(rare) as Fields };
}

const where = (lines: string[], holds: (fields: Fields) => boolean) =>
  lines.filter((line) => holds(JSON.parse(line))).join('');

export default async function search() {
  if (!wanted('search')) return;
  const cwd = newFolder();
  const [records, end] = [sized(10_000_000), Date.now()];
  const { head, bytes, keys, failed, rare } = writeLogs(cwd, records, end);
  writeConfig(cwd, { queues: { all: { bindings: ['#'], retain: { for: '1d' } } } });
  await topiclog(['run', '--once', 'all.log'], cwd).finish();

  const outputs = new Map<string, string>();
  const program = (name: string, command: string, args: string[]): Contender => ({
    name,
    async run(dir) {
      const output = openSync(join(dir, 'out'), 'w');
      const measured = await launch(command, args, cwd, ['ignore', output]).finish();
      closeSync(output);
      outputs.set(name, readFileSync(join(dir, 'out'), 'utf8'));
      return measured;
    },
  });
  const ours = (name: string, args: string[]) =>
    program(name, process.execPath, [BIN, 'search', '--json', ...args]);
  const inFile = (args: string[]) => ours('--file', [...args, '--file', 'all.log']);
  const linesOf = (name: string) => (outputs.get(name) ?? '').split(/(?<=\n)/).filter(Boolean);
  let peakMiB = 0;
  async function race(title: string, contenders: Contender[]) {
    const results = await compare(`search, ${title}`, { records, bytes, rounds: 3 }, contenders);
    for (const [name, result] of Object.entries(results))
      if (!/^(jq|ripgrep)/.test(name)) peakMiB = Math.max(peakMiB, result.peakMiB ?? 0);
    return results;
  }

  async function besideJq(condition: string, filter: string, others: (args: string[]) => Contender[]) {
    const args = ['--where', condition];
    const name = `jq, on the first ${JQ_SHARE * 100}%`;
    const jq = {
      ...program(name, 'jq', ['-c', `select(${filter})`, 'head.log']),
      records: head,
      bytes: bytes * JQ_SHARE,
      rounds: 1,
    };
    const results = await race(condition, [ours('retained', args), ...others(args), jq]);
    assert(linesOf(name).length > 0);
    assert.equal(
      where(linesOf('retained'), ({ n }) => n < head),
      outputs.get(name),
    );
    figure(`search ${condition}, times jq's speed`, results.retained.rate / results[name].rate, {
      atLeast: 20,
    });
    if (results['--file']) {
      assert.equal(outputs.get('--file'), outputs.get('retained'));
      figure('the same in the file', results['--file'].rate / results[name].rate);
    }
    return results;
  }

  const since = end - 300_000;
  const lately = (args: string[]) =>
    ours('the last five minutes', [...args, '--since', new Date(since).toISOString()]);
  function shareOfLately(results: Awaited<ReturnType<typeof race>>) {
    assert.equal(outputs.get('retained'), failed.join(''));
    assert.equal(
      outputs.get('the last five minutes'),
      where(failed, ({ time }) => time >= since),
    );
    return results['the last five minutes'].seconds / results.retained.seconds;
  }

  await besideJq('req.id=r7', '.req.id == "r7"', (args) => [inFile(args)]);
  const filtered = await besideJq('status>=500', '.status >= 500', (args) => [inFile(args), lately(args)]);
  figure('the same for the last five minutes, share of the time', shareOfLately(filtered));
  // Nothing in the raw bytes rules out a record here, so each one is parsed.
  const scans = await besideJq('status!=200', '.status != 200', (args) => [lately(args)]);
  figure('search the last five minutes, share of that full scan', shareOfLately(scans), { atMost: 0.1 });

  const text = rare.requestId;
  const greps = await race('a rare string', [
    ours('retained', ['--grep', text]),
    inFile(['--grep', text]),
    program('ripgrep', 'rg', ['-F', text, 'all.log']),
  ]);
  for (const name of ['retained', '--file']) assert.equal(outputs.get(name), outputs.get('ripgrep'));
  figure("search a rare string, times ripgrep's time", greps.retained.seconds / greps.ripgrep.seconds, {
    atMost: 3,
  });
  figure('the same in the file', greps['--file'].seconds / greps.ripgrep.seconds);

  await race('counting', [
    ours('by key', ['--count-by', 'key']),
    { ...ours('by userId, a million values', ['--count-by', 'userId']), rounds: 1 },
  ]);
  const groupsOf = (name: string) => linesOf(name).map((line) => JSON.parse(line));
  assert.deepEqual(new Map(groupsOf('by key').map(({ key, count }) => [key, count])), keys);
  assert.equal(
    groupsOf('by userId, a million values').reduce((sum, { count }) => sum + count, 0),
    records,
  );
  figure('search, peak MiB', peakMiB, { atMost: MAX_MIB });
}

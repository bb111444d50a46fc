// What being watched costs the routing job. The console is the requests that its page makes: a browser on the
// same cores would measure the browser.
import { linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { SESSION_HEADER } from '../../src/admin/protocol.js';
import { sleep } from '../../src/support/wait.js';
import {
  type Contender,
  compare,
  figure,
  scaled,
  startDaemon,
  topiclog,
  waitFor,
  wanted,
  writeConfig,
} from './harness.js';
import { type Input, outputsComplete, routingQueues, verifyOutputs, writeInput } from './job.js';

const WATCHED = 'an open console and a stalled tail';
const SEARCHED = 'a search in the console';
const RETAINING = { recent: { bindings: ['#'], retain: { for: '1d', size: '2GiB' } } };
const ADMIN = { listen: 0, password: 'bench' };

/** Logs in, and gives a way to make the page's calls. */
async function logIn(url: string) {
  let session = '';
  const post = async (name: string, body: object) => {
    const headers = { 'content-type': 'application/json', [SESSION_HEADER]: session };
    const request = { method: 'POST', headers, body: JSON.stringify(body) };
    const response = await fetch(`${url}/api/${name}`, request);
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    return response;
  };
  ({ session } = await (await post('login', ADMIN)).json());
  return post;
}

/** Opens the console on its live tail of `#`, its dearest view, and a `tail '#'` that no one reads. Gives their end. */
async function watch(dir: string, url: string) {
  const post = await logIn(url);
  const followed = (await post('tail', { patterns: ['#'] })).text();
  const stalled = topiclog(['tail', '#'], dir, ['ignore', 'pipe']);
  await waitFor(() => stalled.stderr().includes('showing new records'));
  const left = new AbortController();
  const polling = (async () => {
    for (; !left.signal.aborted; await sleep(1000, left.signal))
      await (await post('snapshot', { since: 0 })).text();
  })();
  return async () => {
    left.abort();
    await polling;
    await post('logout', {});
    if (!(await followed).includes('requestId')) throw new Error("the console's tail showed no record");
    await stalled.stop('SIGKILL');
  };
}

/** Searches all that is retained, over and over, so that a search runs at every moment. Gives their end. */
async function search(url: string, retained: number) {
  const post = await logIn(url);
  let goesOn = true;
  const searching = (async () => {
    while (goesOn) {
      const lines = (await (await post('search', { where: ['ms>=0'] })).text()).trim().split('\n');
      const { state, findings, error } = JSON.parse(lines[lines.length - 1]);
      if (state !== 'done' || findings.total < retained)
        throw new Error(`a search found ${findings?.total} of ${retained}: ${error}`);
    }
  })();
  return () => {
    goesOn = false;
    return searching;
  };
}

interface Setup {
  /** What a queue retains before the job starts. It retains the job's records too. */
  retained?: Input;
  /** Starts what goes on beside the job, and gives its end. */
  beside?(dir: string, url: string): Promise<() => Promise<void>>;
}

/** A running daemon, timed from when the input appears until the outputs are whole. */
const daemonOn = (input: Input, name: string, { retained, beside }: Setup = {}): Contender => ({
  name,
  async run(dir) {
    mkdirSync(join(dir, 'in'));
    if (retained) {
      writeConfig(dir, { queues: RETAINING });
      await topiclog(['run', '--once', retained.path], dir).finish();
    }
    const sources = { in: { type: 'file', paths: ['in/*.ndjson'] } };
    const queues = { ...routingQueues(), ...(retained && RETAINING) };
    writeConfig(dir, { sources, queues, ...(beside && { admin: ADMIN }) });
    const daemon = await startDaemon(dir);
    const [, url] = /admin listens on (\S+)/.exec(daemon.stderr()) ?? [];
    const leave = await beside?.(dir, url);
    // Both start from rest.
    await sleep(300);
    const began = daemon.measure().seconds;
    linkSync(input.path, join(dir, 'in/in.ndjson'));
    await waitFor(() => outputsComplete(dir, input));
    const { seconds, peakMiB } = daemon.measure();
    await leave?.();
    await daemon.stop();
    await verifyOutputs(dir, input);
    return { seconds: seconds - began, peakMiB };
  },
});

export default async function admin() {
  if (!wanted(WATCHED) && !wanted(SEARCHED)) return;
  const input = writeInput(scaled(1_000_000));
  if (wanted(WATCHED)) {
    const { alone, watched } = await compare(WATCHED, input, [
      daemonOn(input, 'alone'),
      daemonOn(input, 'watched', { beside: watch }),
    ]);
    figure(`${WATCHED}, % slower`, (watched.seconds / alone.seconds - 1) * 100, { atMost: 5 });
  }
  if (wanted(SEARCHED)) {
    const retained = writeInput(scaled(1_000_000));
    const { alone, searched } = await compare(SEARCHED, input, [
      daemonOn(input, 'alone', { retained }),
      daemonOn(input, 'searched', { retained, beside: (_, url) => search(url, retained.records) }),
    ]);
    figure(`${SEARCHED}, % slower`, (searched.seconds / alone.seconds - 1) * 100, { atMost: 10 });
  }
}

// A real daemon with an admin listener and an http source, and a client for both.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { type IncomingMessage, type RequestOptions, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { SESSION_HEADER } from '../../src/admin/protocol.js';
import { ndjson, scratch, startDaemon, textOf } from '../support/index.js';

export const PASSWORD = 'open sesame';
export const ADMIN = `admin: { listen: 0, password: ${PASSWORD} }\n`;
export const SOURCE = 'sources:\n  web: { type: http, listen: 0 }\n';
export const KEEP = `queues:
  keep:
    bindings: ["core.#"] # what matters
    sinks:
      file: { type: disk, path: keep.log }
`;

/** A second queue, to follow KEEP. */
export const shipTo = (url: string, options = '') => `  ship:
    bindings: ["biz.#"]
    sinks:
      collector: { type: http, url: "${url}", retry: { min: 20ms, max: 50ms }${options} }
`;

/** Unlike fetch, this sends any Host header. */
export async function open(url: string, options: RequestOptions = {}, body?: string) {
  const [response] = await once(request(url, { agent: false, ...options }).end(body), 'response');
  return response as IncomingMessage;
}

export async function ask(...args: Parameters<typeof open>) {
  const response = await open(...args);
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

export function clientOf(url: string) {
  let session = '';
  const post = (name: string, body: object, headers = {}) =>
    open(
      `${url}/api/${name}`,
      {
        method: 'POST',
        headers: { 'content-type': 'application/json', [SESSION_HEADER]: session, ...headers },
      },
      JSON.stringify(body),
    );
  async function call(name: string, body: object = {}, headers = {}) {
    const response = await post(name, body, headers);
    return { status: response.statusCode, body: JSON.parse(await text(response)) };
  }
  return {
    post,
    call,
    snapshot: async () => (await call('snapshot', { since: 0 })).body,
    async logIn(password = PASSWORD) {
      const { status, body } = await call('login', { password });
      session = body.session ?? '';
      return status;
    },
  };
}

/** Where the daemon last said that something listens. */
export const urlIn = (stderr: string, what = 'admin') =>
  [...stderr.matchAll(new RegExp(`${what} listens on (\\S+)`, 'g'))].at(-1)?.[1] ?? '';

export async function startAdmin(config = ADMIN + SOURCE + KEEP, files = {}, env = {}) {
  const cwd = scratch({ 'topiclog.yaml': config, ...files });
  const daemon = await startDaemon({ cwd, env });
  const url = urlIn(daemon.output.stderr);
  async function send(...records: object[]) {
    const source = urlIn(daemon.output.stderr, 'source web');
    const { status } = await ask(`${source}/logs`, { method: 'POST' }, ndjson(records));
    if (status !== 204) throw new Error(`the source answered ${status}`);
  }
  return { cwd, daemon, url, send, ...clientOf(url) };
}

export const many = (count: number, record: object) =>
  Array.from({ length: count }, (_, n) => ({ ...record, n }));

export const retaining = (options = '') =>
  `queues:\n  recent: { bindings: ["#"], retain: { for: 1d, size: 64MiB }${options} }\n`;

/** A queue's step that leaves its process's id in `stalled/`, and never returns from a record that has `stall`. */
export const STALLING = {
  config: ADMIN + SOURCE + retaining(', steps: [{ module: ./stall.mjs }]'),
  files: {
    'stalled/.keep': '',
    'stall.mjs': `import { execFileSync } from 'node:child_process';
      import { existsSync, readFileSync, writeFileSync } from 'node:fs';
      // A step's time limit would end a loop, but not the wait for a pipe that nobody writes.
      const pipe = import.meta.dirname + '/pipe';
      if (!existsSync(pipe)) execFileSync('mkfifo', [pipe]);
      export default (record) => {
        if (!record.stall) return record;
        writeFileSync(new URL('stalled/' + process.pid, import.meta.url), '');
        readFileSync(pipe);
      };`,
  },
};

/** The processes that are stuck in that step. */
export const stalledIn = (cwd: string) =>
  readdirSync(join(cwd, 'stalled'))
    .filter((name) => /^\d+$/.test(name) && /\) [^Z]/.test(textOf('/proc', name, 'stat')))
    .map(Number);

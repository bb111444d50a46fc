// Answers the listener's requests. Only /healthz, /metrics and the page's own files, which hold no data, are open.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { hostname } from 'node:os';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import type { Config } from '../config/schema.js';
import { RequestError } from '../pipeline/backlogs.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { healthOf } from '../pipeline/problems.js';
import type { Status } from '../pipeline/status.js';
import { QueryError } from '../search/query.js';
import { Refusal, sendJson } from '../sources/http/refusal.js';
import { isLoopback } from '../support/address.js';
import { describeError } from '../support/text.js';
import { formatSize, KiB } from '../support/units.js';
import { type Api, taking } from './api.js';
import { bareName, checkHost, checkSameOrigin, SAFETY_HEADERS } from './guards.js';
import type { Login } from './login.js';
import { METRICS_TYPE, renderMetrics } from './metrics.js';
import { SESSION_HEADER } from './protocol.js';

export type AdminOptions = NonNullable<Config['admin']>;

const MAX_BODY_BYTES = 256 * KiB;
/** The build puts the page beside this code. */
const PAGE_FOLDER = new URL('console/', import.meta.url);
const PAGE_FILES = new Map([
  ['/', ['index.html', 'text/html; charset=utf-8']],
  ['/main.js', ['main.js', 'text/javascript; charset=utf-8']],
  ['/style.css', ['style.css', 'text/css; charset=utf-8']],
  ['/icon.svg', ['icon.svg', 'image/svg+xml']],
]);

async function sendLines(
  response: ServerResponse,
  items: AsyncIterable<unknown>,
  gone: AbortSignal,
): Promise<void> {
  // The second header keeps nginx from holding the lines back.
  response.writeHead(200, { 'content-type': 'application/x-ndjson', 'x-accel-buffering': 'no' });
  for await (const item of items) {
    if (!response.write(`${JSON.stringify(item)}\n`)) await once(response, 'drain', { signal: gone });
  }
  response.end();
}

const sendContent = (response: ServerResponse, type: string, content: string | Buffer): void =>
  void response.writeHead(200, { 'content-type': type }).end(content);

/** It needs no login, so it names sources and sinks but quotes no error, path or address. */
function sendHealth(response: ServerResponse, { spool: { full, damaged }, problems }: Status): void {
  const status = healthOf(problems);
  // `degraded` answers 200: accepted records are safe, and taking the daemon out of service would mend nothing.
  sendJson(response, status === 'unhealthy' ? 503 : 200, {
    status,
    spool: { full, damaged: damaged > 0 },
    failing: problems.filter(({ kind }) => kind === 'sinkFailing').map(({ subject }) => subject),
    problems: problems.map(({ kind, severity, subject, title }) => ({ kind, severity, subject, title })),
  });
}

const isCallersFault = (error: unknown): boolean =>
  error instanceof RequestError || error instanceof QueryError;

function allow({ method = '' }: IncomingMessage, ...methods: string[]): void {
  if (!methods.includes(method)) throw new Refusal(405, `use ${methods[0]}`, { allow: methods.join(', ') });
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const length = request.headers['content-length'];
  if (length === undefined) throw new Refusal(411, 'send a Content-Length');
  if (Number(length) > MAX_BODY_BYTES) throw new Refusal(413, `send at most ${formatSize(MAX_BODY_BYTES)}`);
  return json(request).catch(() => {
    throw new Refusal(400, 'the body is not JSON');
  });
}

export function createSite(
  options: AdminOptions,
  pipeline: Pipeline,
  login: Login,
  api: Api,
): RequestListener {
  const hosts = options.hosts.map(bareName);
  const names = [...hosts, ...['localhost', hostname(), options.listen.host].map(bareName)];
  const enter = taking({ password: z.string() }, ({ password }, address: string) => ({
    session: login.enter(password, address),
  }));

  async function call(name: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const address = request.socket.remoteAddress ?? 'a client';
    const hungUp = new AbortController();
    const hangUp = (): void => hungUp.abort();
    response.on('close', hangUp);
    checkSameOrigin(request, hosts);
    if (name === 'login') return sendJson(response, 200, enter(await readJson(request), address));
    const session = login.resume(String(request.headers[SESSION_HEADER]));
    if (!Object.hasOwn(api, name)) throw new Refusal(404, 'there is no such call');
    session.ended.addEventListener('abort', hangUp, { signal: hungUp.signal });
    const gone = hungUp.signal;
    const answer = await api[name as keyof Api](await readJson(request), { address, session, gone });
    if (Symbol.asyncIterator in answer) await sendLines(response, answer as AsyncIterable<unknown>, gone);
    else sendJson(response, 200, answer);
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path] = (request.url ?? '').split('?');
    // A listener that is open to the network is probed and scraped under names that it cannot know.
    const isProbe = path === '/healthz' || path === '/metrics';
    if (!isProbe || isLoopback(options.listen.host)) checkHost(request, names);
    if (path.startsWith('/api/')) {
      allow(request, 'POST');
      return call(path.slice('/api/'.length), request, response);
    }
    allow(request, 'GET', 'HEAD');
    if (path === '/healthz') return sendHealth(response, pipeline.status());
    if (path === '/metrics') return sendContent(response, METRICS_TYPE, renderMetrics(pipeline.status()));
    const [file, type] = PAGE_FILES.get(path) ?? [];
    if (!file) throw new Refusal(404, 'there are /, /healthz and /metrics');
    const content = await readFile(new URL(file, PAGE_FOLDER)).catch(() => {
      throw new Refusal(500, "the console's files cannot be read; install topiclog again");
    });
    sendContent(response, type, content);
  }

  return (request, response) => {
    response.setHeaders(SAFETY_HEADERS);
    serve(request, response).catch((error) => {
      if (response.headersSent) return void response.destroy();
      const { status, headers } =
        error instanceof Refusal ? error : { status: isCallersFault(error) ? 400 : 500, headers: {} };
      sendJson(response, status, { error: describeError(error) }, headers);
    });
  };
}

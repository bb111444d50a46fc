// Strict stand-ins for the collectors that have no package to run, written from their manuals.
// Each refuses what the real one refuses, and drops in silence what the real one drops in silence.
import { isUtf8 } from 'node:buffer';
import { type Received, type Reply, startCollector } from '../../../support/collector.js';

const HOUR_MS = 3_600_000;

export function startStandIn(path: string, respond: (request: Received) => Reply) {
  return startCollector((request) => {
    if (request.path !== path) return 404;
    if (request.headers['content-type'] !== 'application/json') return 415;
    try {
      if (!isUtf8(request.bytes)) throw new Error('not UTF-8');
      return respond(request);
    } catch (error) {
      return { status: 400, body: (error as Error).message };
    }
  });
}

export function need(holds: unknown, message: string) {
  if (!holds) throw new Error(message);
}

/** Maps each top-level field to the type that it meets first, as dynamic mapping does. */
export async function startElasticsearch({ failureStore = false, shardLimitedRequests = 0 } = {}) {
  const stored: Record<string, unknown>[] = [];
  const ids = new Set<string>();
  const mapping = new Map<string, string>();
  const refuse = (type: string, reason: string) => ({ status: 400, error: { type, reason } });
  function create(id: string, document: Record<string, unknown>) {
    if (ids.has(id)) return { status: 409, error: { type: 'version_conflict_engine_exception' } };
    const fields = Object.entries(document);
    const clash = fields.find(([name, value]) => (mapping.get(name) ?? typeof value) !== typeof value);
    if (clash && failureStore) return { status: 201, failure_store: 'used' };
    if (clash)
      return refuse('document_parsing_exception', `[1:9] failed to parse field [${clash[0]}] of type`);
    for (const [name, value] of fields) mapping.set(name, typeof value);
    ids.add(id);
    stored.push(document);
    return { status: 201 };
  }
  const collector = await startCollector(({ lines }, index) => {
    const items = [];
    for (let at = 0; at < lines.length; at += 2) {
      items.push(
        index < shardLimitedRequests
          ? refuse('illegal_argument_exception', 'Validation Failed: 1: this action would add [2] shards')
          : create(JSON.parse(lines[at]).create._id, JSON.parse(lines[at + 1])),
      );
    }
    const errors = items.some((item) => 'error' in item);
    return { status: 200, body: { errors, items: items.map((item) => ({ create: item })) } };
  });
  return Object.assign(collector, { stored });
}

/** Stores the attribute `n` of each record that it does not reject, repeats included. */
export async function startOtlp(rejects: (n: number) => boolean, errorMessage: string) {
  const stored: number[] = [];
  const collector = await startStandIn('/v1/logs', ({ text }) => {
    const sent = Array.from(text.matchAll(/"n","value":\{"intValue":"(\d+)"/g), ([, n]) => Number(n));
    const taken = sent.filter((n) => !rejects(n));
    stored.push(...taken);
    const count = sent.length - taken.length;
    return {
      status: 200,
      body: count ? { partialSuccess: { rejectedLogRecords: `${count}`, errorMessage } } : {},
    };
  });
  return Object.assign(collector, { stored });
}

export async function startSplunk(isBad = (_: Record<string, unknown>) => false) {
  const stored: Record<string, unknown>[] = [];
  const collector = await startStandIn('/services/collector/event', ({ headers, lines }) => {
    if (headers.authorization !== 'Splunk the-token')
      return { status: 403, body: { text: 'Invalid token', code: 4 } };
    for (const [number, line] of lines.entries()) {
      const refuse = (code: number, text: string) => ({
        status: 400,
        body: { text, code, 'invalid-event-number': number },
      });
      const envelope = JSON.parse(line);
      const {
        time,
        event,
        fields,
        index = 'main',
        host = '',
        source = '',
        sourcetype = '',
        ...unknown
      } = envelope;
      const texts = [host, source, sourcetype].every((value) => typeof value === 'string');
      if (isBad(event) || !texts || !(time < 1e11) || Object.keys(unknown).length > 0)
        return refuse(6, 'Invalid data format');
      if (!['main', 'apps'].includes(index)) return refuse(7, 'Incorrect index');
      if (Object.keys(event).length === 0) return refuse(13, 'Event field cannot be blank');
      if (Object.values(fields).some((value) => typeof value !== 'string'))
        return refuse(15, 'Error in handling indexed fields');
      stored.push(envelope);
    }
    return { status: 200, body: { text: 'Success', code: 0 } };
  });
  return Object.assign(collector, { stored });
}

export async function startDatadog(key = 'the-key') {
  const stored: Record<string, unknown>[] = [];
  const collector = await startStandIn('/api/v2/logs', ({ headers, bytes, text }) => {
    if (headers['dd-api-key'] !== key) return 403;
    const logs = JSON.parse(text);
    if (bytes.length > 5e6 || logs.length > 1000) return 413;
    for (const log of logs) {
      const age = Date.now() - new Date(log['@timestamp'] ?? log.timestamp).getTime();
      if (age < 18 * HOUR_MS && age > -2 * HOUR_MS)
        stored.push(JSON.stringify(log).length > 1e6 ? { n: log.n, truncated: true } : log);
    }
    return { status: 202, body: {} };
  });
  return Object.assign(collector, { stored });
}

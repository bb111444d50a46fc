// Strict stand-ins for the collectors that have no package to run, written from their manuals.
// Each refuses what the real one refuses, and drops in silence what the real one drops in silence.
import { isUtf8 } from 'node:buffer';
import { type Received, type Reply, startCollector } from '../../../support/collector.js';

const HOUR_MS = 3_600_000;

function startStandIn(path: string, respond: (request: Received) => Reply) {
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

function need(holds: unknown, message: string) {
  if (!holds) throw new Error(message);
}

export async function startLoki() {
  const stored: { labels: Record<string, string>; nanos: string; line: string }[] = [];
  const seen = new Set<string>();
  const collector = await startStandIn('/loki/api/v1/push', ({ text }) => {
    const oldest = new Date(Date.now() - 7 * 24 * HOUR_MS);
    const faults = [];
    for (const { stream: labels, values } of JSON.parse(text).streams) {
      const pairs = Object.entries(labels);
      need(pairs.length > 0 && pairs.length <= 16, 'wrong number of labels');
      need(
        pairs.every(([name, value]) => /^[a-z_]\w*$/i.test(name) && typeof value === 'string'),
        'bad label',
      );
      for (const [nanos, line] of values) {
        need(typeof nanos === 'string' && /^\d+$/.test(nanos) && typeof line === 'string', 'bad entry');
        const time = new Date(Number(nanos.slice(0, -6)));
        const identity = JSON.stringify([labels, nanos, line]);
        if (time < oldest) {
          faults.push(
            `entry has timestamp too old: ${time.toISOString()}, oldest acceptable timestamp is: ${oldest.toISOString().slice(0, 19)}Z`,
          );
        } else if (Buffer.byteLength(line) > 256 * 1024)
          faults.push("Max entry size '262144' bytes exceeded");
        else if (!seen.has(identity)) stored.push({ labels, nanos, line });
        seen.add(identity);
      }
    }
    need(faults.length === 0, faults[0]);
    return 204;
  });
  return Object.assign(collector, { stored });
}

export async function startSplunk(token = 'the-token') {
  const stored: Record<string, unknown>[] = [];
  const collector = await startStandIn('/services/collector/event', ({ headers, lines }) => {
    if (headers.authorization !== `Splunk ${token}`)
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
      if (!texts || !(time < 1e11) || Object.keys(unknown).length > 0)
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
      if (age < 18 * HOUR_MS && age > -2 * HOUR_MS) stored.push(log);
    }
    return { status: 202, body: {} };
  });
  return Object.assign(collector, { stored });
}

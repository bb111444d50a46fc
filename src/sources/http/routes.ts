// What a request's path asks for.
import type { IncomingMessage } from 'node:http';
import { keyProblem } from '../../record/key.js';
import { describeProtocol, ELASTICSEARCH, SPLUNK } from '../listener/protocols.js';
import type { Protocol } from './protocols/protocol.js';
import { Refusal } from './refusal.js';

/** They load at their first request, with their libraries. */
const PROTOCOLS: [path: RegExp, load: () => Promise<{ default: Protocol }>][] = [
  [/^(\/otlp)?\/v1\/logs\/?$/, () => import('./protocols/otlp.js')],
  [/^\/loki\/api\/v1\/push\/?$/, () => import('./protocols/loki.js')],
];

const PLACES = 'post records to /logs or /logs/<key>, OTLP to /v1/logs, and Loki pushes to /loki/api/v1/push';

/** A sender adds its own path to the one that it was given, so these are looked for at the end of any. */
const WRONG_PATHS: [path: RegExp, problem: string][] = [
  [/\/services\/collector\b/, describeProtocol(SPLUNK)],
  [/\/_bulk\/?$/, describeProtocol(ELASTICSEARCH)],
  [/\/v1(development)?\/(traces|metrics|profiles)\/?$/, 'it sends OTLP, of which topiclog takes only logs'],
  [/\/v1\/logs\/?$/, 'it speaks OTLP, so its endpoint must have no path but /v1/logs'],
  [/\/(loki\/api\/v1|api\/prom)\/push\/?$/, "it speaks Loki's push API, which is at /loki/api/v1/push alone"],
  [/\/api\/v2\/logs\/?$/, "it speaks Datadog's intake API, which topiclog does not"],
];

const pathOf = ({ url = '' }: IncomingMessage): string => url.split('?', 1)[0];

export async function protocolOf(request: IncomingMessage): Promise<Protocol | undefined> {
  const path = pathOf(request);
  return (await PROTOCOLS.find(([served]) => served.test(path))?.[1]())?.default;
}

/** The key in the request's path; undefined for `/logs`. */
export function keyInPath(request: IncomingMessage): string | undefined {
  const path = pathOf(request);
  const wrong = WRONG_PATHS.find(([known]) => known.test(path))?.[1];
  if (wrong) throw new Refusal(400, wrong);
  if (/^splunk /i.test(request.headers.authorization ?? '')) throw new Refusal(400, describeProtocol(SPLUNK));
  const [isLogs, words] = /^\/logs(?:\/(.*?))?\/?$/.exec(path) ?? [];
  if (!isLogs) throw new Refusal(404, PLACES);
  if (!words) return undefined;
  if (words.includes('/')) throw new Refusal(400, 'the words of a key are joined by dots, not slashes');
  const key = percentDecoded(words);
  const problem = keyProblem(key);
  if (problem) throw new Refusal(400, problem);
  return key;
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Refusal(400, 'the key is not percent-encoded UTF-8');
  }
}

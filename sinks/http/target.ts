// Where requests go and what they carry besides a body, and which parts of that must never be shown.
import { unescape as percentDecode } from 'node:querystring';
import type { HttpSinkOptions } from './options.js';
import { type HttpProxy, proxyFor } from './proxy.js';
import { basicAuthOf } from './url.js';

/** Some services put the token in the path. No ordinary path has a word this long. */
const TOKEN_IN_PATH = /[^/]{20,}/g;
/** A key in a webhook's `body`, such as PagerDuty's. */
const TOKEN_IN_BODY = /[\w-]{16,}(?![\w-]*":)/g;
/** A shorter secret is hidden only where it stands alone, or every word that holds it would be garbled. */
const SHORT_SECRET = 6;
const PUBLIC_HEADERS = new Set(['accept', 'content-type', 'host', 'user-agent']);

export interface Target {
  url: URL;
  proxy: HttpProxy | undefined;
  /** What messages call it. */
  name: string;
  headers: Record<string, string>;
  /** Masks the credentials in a collector's answer, which may echo them. */
  conceal(text: string): string;
}

/** `path` is for a URL that has none. */
export function resolveTarget(options: HttpSinkOptions, path: string, type = 'application/json'): Target {
  const url = new URL(options.url);
  if (url.pathname === '/') url.pathname = path;
  const headers: Record<string, string> = { 'content-type': type, 'user-agent': 'topiclog' };
  if (options.gzip) headers['content-encoding'] = 'gzip';
  const credentials = basicAuthOf(url);
  if (credentials) headers.authorization = credentials;
  for (const [name, value] of Object.entries(options.headers)) headers[name.toLowerCase()] = value;

  const proxy = proxyFor(url);
  const isWebhook = options.format === 'slack' || options.body !== undefined;
  const secrets = matcherOf([
    ...Object.entries({ ...headers, ...proxy?.headers }).flatMap(([name, value]) =>
      PUBLIC_HEADERS.has(name) ? [] : secretsIn(value),
    ),
    ...url.searchParams.values(),
    ...(isWebhook ? secretsInPath(url.pathname) : (url.pathname.match(TOKEN_IN_PATH) ?? [])),
    ...(options.body?.match(TOKEN_IN_BODY) ?? []),
  ]);
  const name = proxy ? `${url.host} (through the proxy ${proxy.url.host})` : url.host;
  return { url, proxy, name, headers, conceal: (text) => text.replace(secrets, '***') };
}

/** Whoever knows a webhook's path can post to it, so each part is hidden, however short. */
const secretsInPath = (path: string): string[] =>
  [path, percentDecode(path)].flatMap((spelling) =>
    spelling === '/' ? [] : [spelling, ...spelling.split(/[/:@]/)],
  );

/** A header's whole value, what follows its scheme, and what a Basic one decodes to. */
function secretsIn(value: string): string[] {
  const [, scheme, credentials = ''] = /^(\w+) +(.+)/.exec(value) ?? [];
  if (scheme?.toLowerCase() !== 'basic') return [value, credentials];
  const [user = '', ...password] = Buffer.from(credentials, 'base64').toString().split(':');
  return [credentials, user, password.join(':')];
}

/** Finds each secret as it is, and as JSON and URLs spell it. */
function matcherOf(secrets: string[]): RegExp {
  const patterns = secrets
    .filter((secret) => secret !== '')
    .flatMap((secret) => {
      const inJson = JSON.stringify(secret).slice(1, -1);
      return [secret, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(secret)];
    })
    .sort((a, b) => b.length - a.length)
    .map((secret) => {
      const literal = secret.replace(/[^\w]/g, '\\$&');
      return secret.length < SHORT_SECRET ? `(?<!\\w)${literal}(?!\\w)` : literal;
    });
  return new RegExp(patterns.join('|') || '(?!)', 'g');
}

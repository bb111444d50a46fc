// What an answer, or the lack of one, means for a batch, and how to say so.
import { STATUS_CODES } from 'node:http';
import type { Batch, Outcome, RecordOutcome } from '../../src/sink.js';
import { describeError, errorCode, maskUrls, printable } from '../../src/support/text.js';
import type { Answer } from './connection.js';
import type { HttpSinkOptions } from './options.js';
import type { Target } from './target.js';

const MAX_QUOTE = 400;
/** How Go's HTTP and gRPC servers refuse a large body. They pass it on as a 400, a 429 or a 500. */
const TOO_LARGE = /^.{0,300}(request body too large|message (after decompression )?larger than max)/s;

/** A collector's answer. `body` may hold secrets: only `reason` and what `quote` gives may be shown. */
export class Reply {
  readonly status: number;
  readonly ok: boolean;
  readonly body: string;
  readonly isPage: boolean;
  readonly #headers: Answer['headers'];
  readonly #target: Target;

  constructor({ status, headers }: Answer, body: string, target: Target) {
    this.status = status;
    this.ok = status < 300;
    this.body = body;
    this.isPage = /^\s*</.test(body);
    this.#headers = headers;
    this.#target = target;
  }

  get reason(): string {
    const { status } = this;
    const said = this.quote(this.isPage ? titleOf(this.body) : this.body);
    const answered = `${this.#target.name} answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
    return `${answered}${this.#advice()}${said && `: ${said}`}`;
  }

  /** Try again, no sooner than `Retry-After` asks. */
  retry(): RecordOutcome {
    const asked = String(this.#headers['retry-after']);
    const afterMs = /^\d+(\.\d+)?$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
    return { kind: 'retry', reason: this.reason, ...(afterMs > 0 && { afterMs }) };
  }

  /** The body, if it is a JSON object. Its shape is only what the collector's manual promises. */
  json<Shape>(): Partial<Shape> | undefined {
    try {
      const parsed = JSON.parse(this.body);
      return typeof parsed === 'object' && parsed !== null ? parsed : undefined;
    } catch {
      return undefined;
    }
  }

  /** The collector's words as one short line. */
  quote(text: string): string {
    const line = this.#target.conceal(text).replace(/\s+/g, ' ').trim();
    return printable(maskUrls(line.length > MAX_QUOTE ? `${line.slice(0, MAX_QUOTE)}…` : line));
  }

  #advice(): string {
    const { location } = this.#headers;
    if (this.status === 401 || this.status === 403) return ' (check the credentials)';
    if (this.status === 404 || this.status === 405) return " (check the URL's path)";
    if (this.status === 407) return ' (check the credentials in HTTP_PROXY)';
    if (this.status === 415) return ' (check "format", "encoding" and "gzip")';
    if (this.ok) return this.isPage ? ' (a web page; check the URL)' : '';
    if (this.status >= 400 || location === undefined) return '';
    return ` (redirects are not followed; it points to ${this.quote(String(location).replace(/[?#].*/, ''))})`;
  }
}

const titleOf = (page: string): string => /<title>([^<]*)/i.exec(page)?.[1] ?? page;

/** The user's lists come first, then the format's rules, then those of HTTP. */
export function outcomeOf(
  reply: Reply,
  batch: Batch,
  codec: { read?(reply: Reply, batch: Batch): Outcome | undefined },
  lists: HttpSinkOptions['retry'],
): Outcome {
  if (lists.on.includes(reply.status)) return reply.retry();
  if (lists.reject.includes(reply.status)) return { kind: 'rejected', reason: reply.reason };
  // A page where a collector's protocol is due is a sign-in, or a proxy's notice.
  if (codec.read && reply.ok && reply.isPage) return reply.retry();
  if (codec.read && !reply.ok && TOO_LARGE.test(reply.body))
    return { kind: 'too-large', reason: reply.reason };
  const special = codec.read?.(reply, batch);
  if (special) return special;
  if (reply.ok) return { kind: 'delivered' };
  if (reply.status === 413) return { kind: 'too-large', reason: reply.reason };
  if (reply.status === 400 || reply.status === 422) return { kind: 'refused', reason: reply.reason };
  return reply.retry();
}

const ADVICE_BY_CODE: ReadonlyArray<[RegExp, string]> = [
  [/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/, 'for a private authority, set tls.ca'],
  [/ALTNAME/, 'tls.servername sets the name to expect'],
  [/CERTIFICATE_REQUIRED/, 'set tls.cert and tls.key'],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, 'it may speak http, not https'],
];

/** Why no answer came. */
export function describeFailure(error: unknown, target: Target): string {
  const advice = ADVICE_BY_CODE.find(([pattern]) => pattern.test(errorCode(error) ?? ''))?.[1];
  // OpenSSL's own messages name its source files; the library's reason is the readable part.
  const { library, reason } = error as { library?: string; reason?: string };
  const cause = (library && reason) || describeError(error);
  const { name } = target;
  return `${cause.includes(name) ? cause : `${name}: ${cause}`}${advice ? ` (${advice})` : ''}`;
}

// The password, the sessions that it opens, and the brake on guessing it.
import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Refusal } from '../sources/http/refusal.js';
import type { Reporter } from '../support/reporter.js';
import { isSecret } from '../support/secret.js';
import { ignoring } from '../support/text.js';

const GUESS_WINDOW_MS = 60_000;
const MAX_GUESSES_EACH = 5;
const MAX_GUESSES_IN_ALL = 60;
const MAX_SESSIONS = 100;
const SESSION_IDLE_MS = 12 * 3600_000;
/** Each token starts with this, so that one from before a restart can be told so. */
const PROCESS_MARK = `${randomBytes(6).toString('base64url')}.`;

function whyRefused(token: string): string {
  if (token.startsWith(PROCESS_MARK)) return 'the session has ended; log in again';
  return token.includes('.') ? 'topiclog has restarted; log in again' : 'log in first';
}

/** The password that is kept in the spool's folder, made now if there is none. */
export async function keptPassword(spoolDir: string): Promise<string> {
  const file = join(spoolDir, 'admin-password');
  const kept = (await readFile(file, 'utf8').catch(ignoring('ENOENT')))?.trim();
  if (kept) return kept;
  const password = randomBytes(16).toString('hex');
  await writeFile(file, `${password}\n`, { mode: 0o600 });
  return password;
}

export interface Session {
  /** Aborts when the session is over. */
  ended: AbortSignal;
  end(): void;
}

export class Login {
  /** The one that was used last comes last. */
  readonly #sessions = new Map<string, Session & { usedAt: number }>();
  #guesses: { client: string; at: number }[] = [];

  constructor(
    private readonly password: string,
    private readonly report: Reporter,
  ) {}

  /** Gives a new session's token. Past the limit even the right password is refused, or guessing would go on. */
  enter(password: string, client: string): string {
    const now = performance.now();
    this.#guesses = this.#guesses.filter(({ at }) => now - at < GUESS_WINDOW_MS);
    const own = this.#guesses.filter((guess) => guess.client === client);
    if (own.length >= MAX_GUESSES_EACH || this.#guesses.length >= MAX_GUESSES_IN_ALL) {
      const [oldest] = own.length >= MAX_GUESSES_EACH ? own : this.#guesses;
      const seconds = Math.ceil((oldest.at + GUESS_WINDOW_MS - now) / 1000);
      this.report.sparingly('admin guesses', `admin: too many wrong passwords; ${client} has to wait`);
      throw new Refusal(429, `too many wrong passwords; try again in ${seconds} s`, {
        'retry-after': String(seconds),
      });
    }
    if (!isSecret(password, this.password)) {
      this.#guesses.push({ client, at: now });
      throw new Refusal(401, 'the password is wrong');
    }
    return this.#open();
  }

  /** Throws unless `token` is that of an open session. */
  resume(token: string): Session {
    const session = this.#sessions.get(token);
    if (!session || Date.now() - session.usedAt > SESSION_IDLE_MS) throw new Refusal(401, whyRefused(token));
    session.usedAt = Date.now();
    this.#sessions.delete(token);
    this.#sessions.set(token, session);
    return session;
  }

  #open(): string {
    const [stalest] = this.#sessions.values();
    if (this.#sessions.size >= MAX_SESSIONS) stalest.end();
    const token = PROCESS_MARK + randomBytes(32).toString('base64url');
    const over = new AbortController();
    const end = (): void => {
      this.#sessions.delete(token);
      over.abort();
    };
    this.#sessions.set(token, { ended: over.signal, end, usedAt: Date.now() });
    return token;
  }
}

import { maskUrls, printable } from './text.js';

const REPEAT_AFTER_MS = 30_000;
const MAX_TOPICS = 10_000;
const MAX_SUBJECTS = 100;

/** The program's own messages. Each is one line, safe for a terminal, with credentials in URLs masked. */
export class Reporter {
  readonly #saidOnce = new Set<string>();
  readonly #subjectCounts = new Map<string, number>();
  readonly #lastSaid = new Map<string, number>();

  constructor(private readonly write: (line: string) => void) {}

  say(message: string): void {
    this.write(`topiclog: ${printable(maskUrls(message))}\n`);
  }

  /** Says `message` the first time that `topic` comes up, and tells whether it did. The latest topics are remembered. */
  once(topic: string, message: string): boolean {
    if (this.#saidOnce.has(topic)) return false;
    if (this.#saidOnce.size >= MAX_TOPICS) {
      const [oldest] = this.#saidOnce;
      this.#saidOnce.delete(oldest);
    }
    this.#saidOnce.add(topic);
    this.say(message);
    return true;
  }

  /**
   * As `once`, for what may be true of thousands of files or senders alike. Past the first 100 subjects
   * of a topic, one more is named every 30 s.
   */
  advise(topic: string, subject: string, message: string): void {
    const count = this.#subjectCounts.get(topic) ?? 0;
    if (count >= MAX_SUBJECTS) {
      if (!this.#saidOnce.has(`${topic} ${subject}`) && this.#isDue(topic))
        this.once(`${topic} ${subject}`, `${message} (others like it may go unnamed)`);
    } else if (this.once(`${topic} ${subject}`, message)) this.#subjectCounts.set(topic, count + 1);
  }

  /** Says `message` unless `topic` came up in the last 30 s, and tells whether it did. */
  sparingly(topic: string, message: string): boolean {
    const isDue = this.#isDue(topic);
    if (isDue) this.say(message);
    return isDue;
  }

  #isDue(topic: string): boolean {
    const now = performance.now();
    if (now - (this.#lastSaid.get(topic) ?? -Infinity) < REPEAT_AFTER_MS) return false;
    if (this.#lastSaid.size >= MAX_TOPICS) this.#lastSaid.clear();
    this.#lastSaid.set(topic, now);
    return true;
  }
}

/** In bytes a millisecond. No deadline allows for a link that is slower. */
const MIN_RATE = 0.5;

/**
 * The time allowed for a message that cannot be made smaller. Socket buffers hide whether a slow link is making
 * progress, so each timeout doubles the time for a message of that size, until one gets through.
 */
export class Deadline {
  /** The link is taken to carry this many bytes a millisecond. */
  #rate = Infinity;

  constructor(private readonly timeoutMs: number) {}

  msFor(bytes: number): number {
    return Math.max(this.timeoutMs, Math.ceil(bytes / this.#rate));
  }

  missed(bytes: number): void {
    this.#rate = Math.max(MIN_RATE, bytes / (2 * this.msFor(bytes)));
  }

  met(bytes: number, tookMs: number): void {
    this.#rate = Math.max(this.#rate, bytes / (2 * Math.max(1, tookMs)));
  }
}

// A handler that skips some records looks healthy while its database is down, which would make dead letters of the
// records that it fails on. A skip shows in that it waits for no I/O. During what looks like an outage, skips are
// marked, and the owner does not take them as a sign of health.

/** What Node and most clients say when they cannot reach a server. */
const UNREACHABLE =
  /\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|[A-Z]+UNREACH|TIMEDOUT)\b|\bconnect(ion|ed)?\b|fetch failed|offline/i;

export class SkipDetector {
  /** Goes up each time that the promise jobs run out. A call that ends in the round in which it began has not waited. */
  #round = 0;
  #roundIsEnding = false;
  #successHasWaited = false;
  /** The id of the last record that failed as it would in an outage, and when. */
  #outage: { id: string; round: number } | undefined;

  /** Gives the round in which a call begins. Must be called from a promise job. */
  begin(): number {
    if (!this.#roundIsEnding) {
      this.#roundIsEnding = true;
      process.nextTick(() => {
        this.#roundIsEnding = false;
        this.#round++;
      });
    }
    return this.#round;
  }

  /** Gives whether this success says nothing of the handler's health. */
  succeeded(id: string, round: number): boolean {
    const waited = round < this.#round;
    this.#successHasWaited ||= waited;
    if (this.#outage && (this.#outage.id === id || (waited && round > this.#outage.round)))
      this.#outage = undefined;
    return this.#outage !== undefined && !waited;
  }

  failed(id: string, round: number, reason: string): void {
    // One sign alone is also shown by a handler that needs no I/O, and has met a bad record.
    const signs = [round < this.#round, this.#successHasWaited, UNREACHABLE.test(reason)];
    if (signs.filter(Boolean).length >= 2) this.#outage = { id, round: this.#round };
    else if (this.#outage?.id === id) this.#outage = undefined;
  }
}

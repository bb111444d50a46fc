/** The answer to a request of which nothing was accepted. Its message is for the sender. */
export class Refusal extends Error {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

export const tryLater = (why: string): Refusal => new Refusal(503, why, { 'retry-after': '1' });

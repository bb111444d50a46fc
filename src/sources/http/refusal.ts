import type { ServerResponse } from 'node:http';

/** The answer to a request of which nothing was accepted. Its message is for the sender. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Readonly<Record<string, string>> = {},
  ) {
    super(message);
  }
}

export const tryLater = (why: string): Refusal => new Refusal(503, why, { 'retry-after': '1' });

export function sendJson(response: ServerResponse, status: number, body: object, headers = {}): void {
  response
    .writeHead(status, { ...headers, 'content-type': 'application/json' })
    .end(`${JSON.stringify(body)}\n`);
}

// A protocol that the http source serves at a path of its own.
import type { ServerResponse } from 'node:http';
import type { Header, Input } from '../../../ingest/input.js';
import { ByteWriter } from '../../../json/byte-writer.js';
import { describeError } from '../../../support/text.js';
import { EventBatch, eventOverMaxRecord } from '../../events.js';
import { tooLarge } from '../body.js';
import type { HttpSourceOptions } from '../options.js';
import { Refusal } from '../refusal.js';

export interface Protocol {
  /** What a message calls its requests. */
  name: string;
  /** A compression that is part of the protocol, and that some senders also name as the Content-Encoding. */
  ownCoding?: string;
  /** Reads all of a body. It throws if any of it is bad. */
  read(body: Buffer, isJson: boolean, events: RequestEvents): void;
  accept(response: ServerResponse, isJson: boolean): void;
  refuse(response: ServerResponse, refusal: Refusal, isJson: boolean): void;
}

/** A request's events. Each repeats the fields that they share, so they count against `maxBody` as they grow. */
export class RequestEvents {
  readonly inputs: Input[] = [];
  bytes = 0;
  readonly #batch: EventBatch;

  constructor(readonly options: Pick<HttpSourceOptions, 'maxBody' | 'maxRecord'>) {
    this.#batch = new EventBatch('the body', options.maxRecord);
  }

  get line(): ByteWriter {
    return this.#batch.line;
  }

  /** For a part of one event. As JSON it can be six times its size in the body, so it is checked while it grows. */
  partWriter(): ByteWriter {
    const { maxRecord } = this.options;
    return new ByteWriter(0, (length) => {
      if (length > maxRecord) throw new Refusal(413, eventOverMaxRecord(maxRecord));
    });
  }

  add(header: Header): void {
    this.#batch.add(header);
    if (this.#batch.isFull) this.#endBatch();
  }

  read(protocol: Protocol, body: Buffer, isJson: boolean): this {
    try {
      protocol.read(body, isJson, this);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      const encoding = isJson ? 'JSON' : 'protobuf, as its Content-Type is not application/json';
      throw new Refusal(400, `the body is not ${protocol.name} in ${encoding}: ${describeError(error)}`);
    }
    if (this.#batch.bytes > 0) this.#endBatch();
    return this;
  }

  #endBatch(): void {
    this.bytes += this.#batch.bytes;
    const input = this.#batch.take();
    if (input.oversized) throw new Refusal(413, input.oversized[0].reason);
    if (this.bytes > this.options.maxBody) throw tooLarge(this.options.maxBody);
    this.inputs.push(input);
  }
}

// A sample is a body. One of OTLP or Loki is read as it would be at its own path.
import type { Input } from '../../ingest/input.js';
import { ByteWriter } from '../../json/byte-writer.js';
import type { Reporter } from '../../support/reporter.js';
import { InputBuilder } from '../framing/input-builder.js';
import { LOKI, OTLP, otherProtocol } from '../listener/protocols.js';
import { batchesOf } from './batches.js';
import type { HttpSourceOptions } from './options.js';
import loki from './protocols/loki.js';
import otlp from './protocols/otlp.js';
import { RequestEvents } from './protocols/protocol.js';

export function frameSample(options: HttpSourceOptions, bytes: Buffer, report: Reporter): Input {
  const known = otherProtocol(bytes, 'http');
  const protocol = known === OTLP ? otlp : known === LOKI && loki;
  const inputs = protocol
    ? new RequestEvents(options).read(protocol, bytes, true).inputs
    : batchesOf(bytes, undefined, options, { origin: 'the input' }, report);
  const all = new InputBuilder(new ByteWriter(0));
  for (const input of inputs) all.addInput(input);
  return all.take();
}

// Frames a sample of input as a stream of bytes, which is what most sources do.
import type { Input } from '../ingest/input.js';
import { ByteWriter } from '../json/byte-writer.js';
import type { Reporter } from '../support/reporter.js';
import { createFramer } from './framing/index.js';
import { InputBuilder } from './framing/input-builder.js';
import type { SourceOptions } from './options.js';

/** Takes the inputs one at a time, since a framer reuses its buffer. */
export function joinInputs(inputs: Iterable<Input>): Input {
  const all = new InputBuilder(new ByteWriter(0));
  for (const input of inputs) all.addInput(input);
  return all.take();
}

export function* frameWhole(
  framer: { push(bytes: Buffer): Input; end(): Input },
  bytes: Buffer,
): Generator<Input> {
  yield framer.push(bytes);
  yield framer.end();
}

export const frameSample = (options: SourceOptions, bytes: Buffer, report: Reporter): Input =>
  joinInputs(frameWhole(createFramer(options, { origin: 'the input' }, report), bytes));

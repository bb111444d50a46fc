// Frames a sample of input as a stream of bytes, which is what most sources do.
import type { Input } from '../ingest/input.js';
import { ByteWriter } from '../json/byte-writer.js';
import type { Reporter } from '../support/reporter.js';
import { createFramer } from './framing/index.js';
import { InputBuilder } from './framing/input-builder.js';
import type { SourceOptions } from './options.js';

/** The result has memory of its own, whereas a framer reuses its buffer. */
export function frameWhole(framer: { push(bytes: Buffer): Input; end(): Input }, bytes: Buffer): Input {
  const all = new InputBuilder(new ByteWriter(0));
  all.addInput(framer.push(bytes));
  all.addInput(framer.end());
  return all.take();
}

export const frameSample = (options: SourceOptions, bytes: Buffer, report: Reporter): Input =>
  frameWhole(createFramer(options, { origin: 'the input' }, report), bytes);

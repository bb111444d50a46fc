import { createFramer } from '../framing/index.js';
import { joinInputs } from '../sample.js';
import type { SampleFramer } from '../type.js';
import { batchesOf } from './batches.js';
import type { HttpSourceOptions } from './options.js';

export const frameSample: SampleFramer<HttpSourceOptions> = (options, bytes, report) =>
  joinInputs(
    batchesOf(bytes, undefined, options, () => createFramer(options, { origin: 'the input' }, report)),
  );

import type { KeyingOptions } from './options.js';

/** For records that no source's options apply to. */
export const PLAIN_KEYING: KeyingOptions = {
  defaults: {},
  addFields: {},
  trustKey: false,
  levels: {},
  key: {},
  time: undefined,
};

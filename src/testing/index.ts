// topiclog/testing. Nothing here starts a thread or a timer, writes a file or opens a socket.
import { CaptureStream } from './capture.js';
import type { Capture, CapturedRecord, CaptureOptions } from './types.js';

export { ConfigError } from '../config/problems.js';
export type { Capture, CapturedRecord, CaptureOptions };

/** Stands in for `destination()`, and keeps the records in memory. Throws `ConfigError` if the config is bad. */
export function capture(options: CaptureOptions = {}): Capture {
  return new CaptureStream(options);
}

import type { FrameQuery, RetainedReader } from '../../src/spool/retained.js';

/** The lines that a reader gives, in its order. */
export async function linesFrom(reader: RetainedReader, query?: FrameQuery) {
  const lines: string[] = [];
  for await (const { frame, indexes } of reader.frames(query)) {
    for (const index of query?.reverse ? indexes.toReversed() : indexes)
      lines.push(frame.body.toString('utf8', frame.offset(index), frame.offset(index + 1) - 1));
  }
  return lines;
}

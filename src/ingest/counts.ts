// What is counted for each source since the start. `status` and the metrics show every entry of this table.

export const SOURCE_COUNTS = {
  received: { metric: 'received_total', help: 'Records taken from a source.' },
  unparsed: { metric: 'source_unparsed_total', help: "A source's lines that did not fit its format." },
  dropped: { metric: 'source_dropped_total', help: "A source's records that a step dropped." },
  failed: { metric: 'source_failed_total', help: "Times that a step failed on a source's record." },
} as const;

export type SourceCounts = Record<keyof typeof SOURCE_COUNTS, number>;

export const newSourceCounts = (): SourceCounts =>
  Object.fromEntries(Object.keys(SOURCE_COUNTS).map((name) => [name, 0])) as SourceCounts;

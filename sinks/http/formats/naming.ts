// Fills the placeholders in `labels` and `index`, and makes the result legal for its collector.
import { DAY_MS, type Lookup, OTHER, Template } from '../../../src/record/placeholders.js';
import type { SinkContext } from '../../../src/sink.js';
import { type Bound, PlaceholderValues } from '../../common/placeholder-values.js';
import type { HttpSinkOptions } from '../options.js';

/** Pods come and go, and Loki lets an idle stream go within the hour. */
const LABEL_BOUND: Bound = { maxValues: 1000, idleMs: 3_600_000 };
/** An index costs far more: a node of Elasticsearch holds 1,000 shards. */
const INDEX_BOUND: Bound = { maxValues: 100, idleMs: DAY_MS };
/** Half of what Loki allows. It would refuse the whole push for one label. */
const MAX_LABEL_BYTES = 1024;
const MAX_INDEX_BYTES = 255;
/** So that a long value spares the `{date}` after it. */
const MAX_INDEX_VALUE_BYTES = 100;

const cut = (text: string, maxBytes: number): string =>
  text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);

/** Undefined for a sink with no placeholders. */
export function placeholdersOf(
  { labels, index, maxValues }: HttpSinkOptions,
  context: SinkContext,
): PlaceholderValues | undefined {
  const texts = [...Object.values(labels), index ?? ''].filter((text) => new Template(text).names.length > 0);
  if (texts.length === 0) return undefined;
  const usual = texts.includes(index ?? '') ? INDEX_BOUND : LABEL_BOUND;
  return new PlaceholderValues(texts, { ...usual, maxValues: maxValues ?? usual.maxValues }, context);
}

/** Whether records of one day can go to different indexes. */
export const variesByRecord = (index = ''): boolean =>
  new Template(index).names.some((name) => name !== 'date' && name !== 'hostname');

/** A label is left out if one of its placeholders has no value. What `illegal` matches in a value becomes `_`. */
export function fillLabels(
  labels: Record<string, string>,
  lookup: Lookup,
  illegal = /[\p{Cc}\ufffd]/gu,
): Record<string, string> {
  const filled = Object.entries(labels).flatMap(([label, text]) => {
    const value = new Template(text).fillAll((name) => lookup(name)?.replace(illegal, '_'));
    return value === undefined ? [] : [[label, value === text ? text : cut(value, MAX_LABEL_BYTES)]];
  });
  return Object.fromEntries(filled);
}

const inIndex = (value: string, illegal: RegExp): string =>
  cut(value.toLowerCase().replace(illegal, '_'), MAX_INDEX_VALUE_BYTES);

/** A value cannot start the name with a dot, which would make it a hidden or system index. */
export function elasticsearchIndex(index: string, lookup: Lookup): string {
  const filled = new Template(index).fill((name) =>
    inIndex(lookup(name) ?? OTHER, /[^\p{L}\p{M}\p{N}._-]/gu),
  );
  const name = index.startsWith('{') ? filled.replace(/^[._-]+/, '') || 'other' : filled;
  return cut(name, MAX_INDEX_BYTES);
}

/**
 * Undefined stands for the token's default index, since Splunk creates none for OTHER. A value cannot start
 * the name with `_`, as Splunk's own indexes do.
 */
export function splunkIndex(index: string, lookup: Lookup): string | undefined {
  const filled = new Template(index).fillAll((name) => {
    const value = lookup(name) ?? OTHER;
    return value === OTHER ? undefined : inIndex(value, /[^a-z\d_-]/gu);
  });
  return (index.startsWith('{') ? filled?.replace(/^[_-]+/, '') : filled) || undefined;
}

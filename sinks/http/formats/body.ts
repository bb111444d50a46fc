// A webhook's own JSON shape, filled in from one record for each request.
// Invariant: a record gives only the values in the placeholders' places, and they are never read for placeholders.
import { QUOTE } from '../../../src/json/ascii.js';
import { type Span, skipString, textOf, viewOf } from '../../../src/json/tokens.js';
import { builtInValue, fieldOf, SINK_NAMES, Template } from '../../../src/record/placeholders.js';
import type { Batch } from '../../../src/sink.js';
import { formatSize, MiB } from '../../../src/support/units.js';
import { EntryReader } from '../../common/entries.js';
import { breakMentions } from '../../common/mentions.js';
import { reportMissing } from '../../common/placeholder-values.js';
import { shorten } from '../../common/shorten.js';
import { rejected } from './attempt.js';
import { type FormatFactory, USUAL_LIMITS } from './format.js';

const MAX_VALUE_BYTES = 4 * MiB;
/** What `{.}` names. */
const WHOLE_RECORD = '';

/** A field as its JSON, or the text of a built-in name or a word of the key. */
type Value = Buffer | string | undefined;

/** Valid JSON in pieces: what stands between its strings, and a string's content, by turns. */
function splitAtStrings(json: Buffer): string[] {
  const view = viewOf(json);
  const pieces: string[] = [];
  let end = 0;
  for (let start = json.indexOf(QUOTE); start !== -1; start = json.indexOf(QUOTE, end)) {
    pieces.push(json.toString('utf8', end, start));
    end = skipString(json, view, start);
    pieces.push(textOf(json, { start, end }));
  }
  pieces.push(json.toString('utf8', end));
  return pieces;
}

const isText = (value: Value): boolean => typeof value === 'string' || value?.[0] === QUOTE;
const asText = (value: Value = ''): string =>
  typeof value === 'string' ? value : textOf(value, { start: 0, end: value.length });
const quoted = (text: string): string => JSON.stringify(text.toWellFormed());

export const body: FormatFactory = ({ body: shape = '', maxLength = Infinity, allowMentions }, context) => {
  const parts = splitAtStrings(Buffer.from(shape)).map((piece, at) =>
    at % 2 === 0 ? piece : new Template(piece),
  );
  const names = [...new Set(parts.flatMap((part) => (typeof part === 'string' ? [] : part.names)))];
  const paths = names.map((name) => fieldOf(name, [...context.keyWords, ...SINK_NAMES]));
  const fields = paths.filter((path): path is string => path !== undefined && path !== WHOLE_RECORD);
  const entries = new EntryReader(context, ({ lookup }) => lookup, fields);
  const harmless: typeof breakMentions = allowMentions ? (text) => text : breakMentions;

  function valuesOf(batch: Batch): Map<string, Value> {
    const wordOf = entries.preparedFor(batch, 0);
    const facts = entries.facts.read(batch.bytes, batch.offset(0));
    const bytesAt = (span?: Span): Value => span && batch.bytes.subarray(span.start, span.end);
    const valueFor = (name: string, path?: string): Value => {
      if (path === WHOLE_RECORD) return batch.record(0);
      if (path !== undefined)
        return bytesAt(
          facts.span(fields.indexOf(path)) ?? (name === 'msg' ? facts.messageSpan() : undefined),
        );
      const isWord = name !== 'date' && context.keyWords.includes(name);
      return isWord ? wordOf(name) : builtInValue(name, { time: batch.acceptedAt(0) });
    };
    return new Map(names.map((name, at) => [name, valueFor(name, paths[at])]));
  }

  /** A mention stays only if the template holds all of it, so a value can neither start nor finish one. */
  function fillText({ pieces }: Template, values: Map<string, Value>): string {
    const filled: Span[] = [];
    let text = pieces[0];
    for (let at = 1; at < pieces.length; at += 2) {
      const value = asText(values.get(pieces[at])).slice(0, maxLength + 1);
      filled.push({ start: text.length, end: text.length + value.length });
      text += value + pieces[at + 1];
    }
    const touchesValue = (start: number, end: number): boolean =>
      filled.some((value) => value.start < end && value.end > start);
    return quoted(shorten(harmless(text, touchesValue), maxLength));
  }

  function fill(template: Template, values: Map<string, Value>): string {
    if (template.names.length === 0) return quoted(template.pieces[0]);
    const alone = template.isOnePlaceholder ? values.get(template.names[0]) : '';
    if (isText(alone)) return fillText(template, values);
    if (!Buffer.isBuffer(alone)) return 'null';
    return splitAtStrings(alone)
      .map((piece, at) => (at % 2 === 0 ? piece : quoted(harmless(piece))))
      .join('');
  }

  return {
    path: '/',
    limits: { ...USUAL_LIMITS, records: 1 },
    async deliver(batch, post) {
      const values = valuesOf(batch);
      for (const [name, value] of values) {
        if (value === undefined) reportMissing(name, context);
        else if (value.length > MAX_VALUE_BYTES && !(isText(value) && maxLength < Infinity))
          return rejected(`{${name}} is over ${formatSize(MAX_VALUE_BYTES)}`);
      }
      const json = parts.map((part) => (typeof part === 'string' ? part : fill(part, values))).join('');
      return post(batch, { encode: () => Buffer.from(json) });
    },
  };
};

// A record in a list: one line that opens to the whole of it.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ShownRecord } from '../protocol.js';
import { conditionsOn } from './conditions.js';
import { type Field, layOut } from './layout.js';
import type { Tone } from './parts.js';

/** Gives the address of the same list with one more condition. */
type Narrowing = (condition: string) => string;

const LEVEL_TONES = new Map<string | undefined, Tone>([
  ['info', 'good'],
  ['warn', 'warn'],
  ['error', 'bad'],
  ['fatal', 'bad'],
]);

function Value({ field, narrowed }: { field: Field; narrowed?: Narrowing }): VNode {
  const [only, except] = narrowed ? (conditionsOn(field)?.map(narrowed) ?? []) : [];
  const name = field.path.join('.');
  if (!only) return <>{field.json}</>;
  return (
    <span class="value">
      <a href={only} title={`Only records with this ${name}`} draggable={false}>
        {field.json}
      </a>
      <a href={except} class="exclude" aria-label={`Exclude this ${name}`}>
        <i />
      </a>
    </span>
  );
}

interface RowProps {
  record: ShownRecord;
  time: string;
  reason?: string;
  /** With it, a field's value is a link that filters by it. */
  narrowed?: Narrowing;
}

export function RecordRow({ record, time, reason, narrowed }: RowProps): VNode {
  const { key, level, message, rest, line } = record;
  const [open, setOpen] = useState(false);
  return (
    <details class="record" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <time>{time}</time>
        <span class={`level ${LEVEL_TONES.get(level) ?? 'quiet'}`}>{level}</span>
        <span class="key" title={key}>
          {key}
        </span>
        <span class="message">
          {message} <span class="rest">{rest}</span>
        </span>
        {reason && <span class="reason">{reason}</span>}
      </summary>
      {open && (
        <pre>
          {layOut(line).map((piece, index) =>
            typeof piece === 'string' ? piece : <Value key={index} field={piece} narrowed={narrowed} />,
          )}
        </pre>
      )}
    </details>
  );
}

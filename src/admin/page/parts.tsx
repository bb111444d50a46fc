// Small pieces that several views share.
import type { ComponentChildren, ComponentProps, RenderableProps, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ShownRecord } from '../protocol.js';
import type { Outcome } from './hooks.js';
import type { Live } from './live.js';

export interface ViewProps {
  live: Live;
}

export type Tone = 'good' | 'warn' | 'bad' | 'quiet';

export function Panel(props: RenderableProps<{ title: string; tools?: ComponentChildren }>): VNode {
  return (
    <section class="panel" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Patterns = ({ patterns }: { patterns: string[] }): VNode => (
  <span class="patterns">
    {patterns.map((pattern) => (
      <code key={pattern}>{pattern}</code>
    ))}
  </span>
);

/** Always in the page, since a screen reader announces only changes to a region that it knows. */
export const Notice = ({ done, error }: Outcome): VNode => (
  <p role="status" class={`notice ${error === undefined ? 'good' : 'bad'}`}>
    {error ?? done}
  </p>
);

export const Button = (props: ComponentProps<'button'>): VNode => <button type="button" {...props} />;

/** The attributes of a field that takes code rather than prose. */
export const CODE_FIELD = { class: 'code', autocapitalize: 'off', spellcheck: false } as const;

type FormProps = RenderableProps<{
  label: string;
  field: ComponentProps<'input'>;
  verb: string;
  onSubmit(): void;
}>;

/** One field, and the button that submits it. */
export function Form({ label, field, verb, onSubmit, children }: FormProps): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form onSubmit={submit}>
      <label>
        {label}
        <input {...field} />
      </label>
      <button type="submit" class="primary">
        {verb}
      </button>
      {children}
    </form>
  );
}

/** Lays JSON out token by token. Parsing it would round large integers and drop repeated names. */
function indented(line: string): string {
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(Math.min(Math.max(depth, 0), 20))}`;
  return line.replace(/"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (/^[{[,]$/.test(token)) return token + newLine();
    if (/^[}\]]$/.test(token)) return newLine() + token;
    return token === ':' ? ': ' : token.trim();
  });
}

const LEVEL_TONES = new Map<string | undefined, Tone>([
  ['info', 'good'],
  ['warn', 'warn'],
  ['error', 'bad'],
  ['fatal', 'bad'],
]);

/** One line that opens to the whole record. */
export function RecordRow(props: { record: ShownRecord; time: string; reason?: string }): VNode {
  const { key, level, message, rest, line } = props.record;
  const [open, setOpen] = useState(false);
  return (
    <details class="record" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <time>{props.time}</time>
        <span class={`level ${LEVEL_TONES.get(level) ?? 'quiet'}`}>{level}</span>
        <span class="key" title={key}>
          {key}
        </span>
        <span class="message">
          {message} <span class="rest">{rest}</span>
        </span>
        {props.reason && <span class="reason">{props.reason}</span>}
      </summary>
      {open && <pre>{indented(line)}</pre>}
    </details>
  );
}

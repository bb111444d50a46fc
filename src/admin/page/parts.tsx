// Small pieces that several views share.
import type { ComponentChildren, ComponentProps, RenderableProps, VNode } from 'preact';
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

interface CodeFieldProps {
  label: string;
  example: string;
  value?: string;
  onEdit(text: string): void;
}

export const CodeField = ({ label, example, value = '', onEdit }: CodeFieldProps): VNode => (
  <label>
    {label}
    <input
      {...CODE_FIELD}
      value={value}
      placeholder={example}
      onInput={(event) => onEdit(event.currentTarget.value)}
    />
  </label>
);

export const Warnings = ({ warnings = [] }: { warnings?: string[] }): VNode => (
  <div role="status" class="notice warn">
    {warnings.map((warning) => (
      <p key={warning}>{warning}</p>
    ))}
  </div>
);

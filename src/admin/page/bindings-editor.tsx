import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { QueueOutline } from '../protocol.js';
import { call } from './client.js';
import { useAction } from './hooks.js';
import { Button, CODE_FIELD, Form, Notice } from './parts.js';

export function BindingsEditor({ queue, onClose }: { queue: QueueOutline; onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const { run, outcome } = useAction();
  useEffect(() => {
    dialog.current?.showModal();
    input.current?.focus();
  }, []);

  async function change(pattern: string, bound: boolean): Promise<string> {
    const element = input.current as HTMLInputElement;
    await call('bind', { queue: queue.name, pattern, bound });
    // What was removed is left in the field, one key from being put back.
    element.value = bound ? '' : pattern;
    element.focus();
    return `${bound ? 'Added' : 'Removed'} ${pattern}`;
  }

  const add = (): Promise<void> => run(() => change(input.current?.value.trim() ?? '', true));
  const field = { ...CODE_FIELD, ref: input, placeholder: '*.error.#', required: true };
  return (
    <dialog ref={dialog} class="panel" aria-labelledby="edited-queue" onClose={onClose}>
      <header>
        <h2 id="edited-queue">Bindings of {queue.name}</h2>
        <Button onClick={() => dialog.current?.close()}>Close</Button>
      </header>
      <ul class="rows">
        {[...new Set(queue.bindings)].map((pattern) => (
          <li key={pattern}>
            <code>{pattern}</code>
            <Button aria-label={`Remove ${pattern}`} onClick={() => run(() => change(pattern, false))}>
              Remove
            </Button>
          </li>
        ))}
      </ul>
      <Form label="New binding" field={field} verb="Add" onSubmit={add} />
      <Notice {...outcome} />
      <p class="hint">
        <code>*</code> is one word and <code>#</code> is any number. Each change is tested, saved in the
        config file and applied to new records at once.
      </p>
    </dialog>
  );
}

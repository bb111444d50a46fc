import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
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
  // A change shows at once, and from the next snapshot on the daemon's word counts again.
  const [bindings, setBindings] = useState(new Set(queue.bindings));
  useEffect(() => setBindings(new Set(queue.bindings)), [queue]);
  // A binding that has gone keeps its row, so that no other moves under a second click.
  const rows = useRef(new Set<string>()).current;
  for (const pattern of bindings) rows.add(pattern);

  async function change(pattern: string, bound: boolean): Promise<string> {
    const element = input.current as HTMLInputElement;
    await call('bind', { queue: queue.name, pattern, bound });
    setBindings((had) => new Set(bound ? [...had, pattern] : [...had].filter((each) => each !== pattern)));
    // What was removed is left in the field, ready to be put back.
    element.value = bound ? '' : element.value || pattern;
    return bound ? `Added ${pattern} to ${queue.name}` : `Removed ${pattern} from ${queue.name}`;
  }

  const add = (): Promise<void> => run(() => change(input.current?.value.trim() ?? '', true));
  const field = { ...CODE_FIELD, ref: input, placeholder: '*.error.#', required: true };
  return (
    <dialog ref={dialog} class="panel bindings" aria-labelledby="edited-queue" onClose={onClose}>
      <header>
        <h2 id="edited-queue">Bindings of {queue.name}</h2>
        <Button onClick={() => dialog.current?.close()}>Close</Button>
      </header>
      <ul class="rows">
        {[...rows].map((pattern) => {
          const isBound = bindings.has(pattern);
          const verb = isBound ? 'Remove' : 'Removed';
          return (
            <li key={pattern} class={isBound ? undefined : 'removed'}>
              <code>{pattern}</code>
              <Button
                aria-label={`${verb} ${pattern}`}
                aria-disabled={!isBound}
                onClick={() => isBound && run(() => change(pattern, false))}
              >
                {verb}
              </Button>
            </li>
          );
        })}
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

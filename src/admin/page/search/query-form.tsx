// The search's fields. They hold a draft, which goes into the address when it is submitted.
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { QueryText } from '../../../search/query.js';
import type { Bar } from '../../protocol.js';
import type { State } from '../address.js';
import { CodeField } from '../parts.js';
import { commandFor } from './command.js';
import { TimeRangeFields } from './time-range.js';

const EXAMPLE = '*.error.* status>=500 "connection reset"';
const HOUR_MS = 3600_000;

interface Props {
  /** Those that retain. */
  queues: string[];
  state: State;
  request: QueryText;
  bars?: Bar[];
  onSearch(changes: State): void;
}

export function QueryForm({ queues, state, request, bars = [], onSearch }: Props): VNode {
  const [draft, setDraft] = useState(state);
  useLayoutEffect(() => setDraft(state), [JSON.stringify(state)]);
  const edit = (changes: State): void => setDraft({ ...draft, ...changes });
  const shown = { since: bars[0]?.since ?? Date.now() - HOUR_MS, until: bars.at(-1)?.until ?? Date.now() };
  const submit = (event: Event): void => {
    event.preventDefault();
    onSearch(draft);
  };
  // A time's `step` is only for which of its parts are shown.
  return (
    <form class="query" noValidate onSubmit={submit}>
      <CodeField label="Query" example={EXAMPLE} value={draft.q} onEdit={(q) => edit({ q })} />
      {(queues.length > 1 || draft.queue) && (
        <label class="range">
          Queue
          <select
            value={draft.queue ?? ''}
            onChange={(event) => onSearch({ ...draft, queue: event.currentTarget.value })}
          >
            <option value="">Any that retains</option>
            {[...new Set([...queues, draft.queue])].filter(Boolean).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      <TimeRangeFields
        range={draft}
        shown={shown}
        onPreset={(range) => onSearch({ ...draft, ...range })}
        onEdit={edit}
      />
      <button type="submit" class="primary">
        Search
      </button>
      <code class="command" title="The same search in a terminal">
        {commandFor(request)}
      </code>
    </form>
  );
}

// New records that match a pattern, newest first.
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { sleep } from '../../support/wait.js';
import type { TailUpdate } from '../protocol.js';
import { goTo, useAddress } from './address.js';
import { tail } from './client.js';
import { clock, counted } from './format.js';
import { Badge, Button, CODE_FIELD, Form, Notice, Panel, RecordRow } from './parts.js';

const MAX_ROWS = 300;
const RECONNECT_MS = 2000;

let rowsMade = 0;

/** A row is made once, so that those already shown cost nothing to draw again. */
function rowsOf({ at, records, skipped }: TailUpdate): VNode[] {
  const time = clock(at);
  const rows: VNode[] = records
    .slice(-MAX_ROWS)
    .map((record) => <RecordRow key={rowsMade++} record={record} time={time} />);
  if (skipped > 0) {
    rows.push(
      <p key={rowsMade++} class="skipped">
        Skipped {counted(skipped, 'record')} that came too fast to show
      </p>,
    );
  }
  return rows.reverse();
}

export function Tail(): VNode {
  const input = useRef<HTMLInputElement>(null);
  const patterns = useAddress().state.q || '#';
  const [paused, setPaused] = useState(false);
  const [rows, setRows] = useState<VNode[]>([]);
  const [bound, setBound] = useState(false);
  const [trouble, setTrouble] = useState<string>();

  useEffect(() => {
    const stop = new AbortController();
    async function follow(): Promise<void> {
      for await (const update of tail(patterns.split(/[\s,]+/), stop.signal)) {
        setBound(true);
        setTrouble(undefined);
        setRows((older) => [...rowsOf(update), ...older].slice(0, MAX_ROWS));
      }
    }
    (async () => {
      for (; !paused && !stop.signal.aborted; await sleep(RECONNECT_MS)) {
        await follow().catch((error) => stop.signal.aborted || setTrouble(error.message));
        setBound(false);
      }
    })();
    return () => stop.abort();
  }, [patterns, paused]);

  function start(): void {
    setRows([]);
    goTo({ q: input.current?.value.trim() });
    setPaused(false);
  }

  const field = { ...CODE_FIELD, ref: input, defaultValue: patterns, placeholder: 'core.# *.error.*' };
  const state = paused ? 'paused' : bound ? 'following' : 'connecting';
  return (
    <Panel title="Live tail" tools={<Badge tone={state === 'following' ? 'good' : 'quiet'}>{state}</Badge>}>
      <Form key={patterns} label="Patterns" field={field} verb="Follow" onSubmit={start}>
        <Button onClick={() => setPaused(!paused)}>{paused ? 'Resume' : 'Pause'}</Button>
      </Form>
      <Notice error={trouble} />
      {/* Going to a record pauses the tail, or it would scroll away as it is read. */}
      <div class="records" onFocusIn={() => setPaused(true)}>
        {rows}
      </div>
      {rows.length === 0 && (
        <p class="empty">
          New records that match <code>{patterns}</code> appear here, newest first.
        </p>
      )}
    </Panel>
  );
}

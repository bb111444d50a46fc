// New records that match some patterns, newest first. Each match is either shown or counted in a mark.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { sleep } from '../../support/wait.js';
import { TAIL_RECORDS, type TailUpdate } from '../protocol.js';
import { goTo, useAddress } from './address.js';
import { tail } from './client.js';
import { clock, counted, exact } from './format.js';
import { RETRY_MS } from './hooks.js';
import { Badge, Button, CODE_FIELD, Form, Notice, Panel, Patterns, RecordRow } from './parts.js';
import { patternsIn } from './patterns.js';

interface Row {
  /** Made once, so that a row that is already shown costs nothing to draw again. */
  node: VNode;
  /** How many matches it stands for. */
  count: number;
  isRecord?: boolean;
}

interface Feed {
  /** Newest first. */
  rows: Row[];
  /** All matches, with those that are older than the last row. */
  total: number;
}

const EMPTY: Feed = { rows: [], total: 0 };

let rowsMade = 0;

const mark = (text: string, count = 0): Row => ({
  node: (
    <p key={rowsMade++} class="gap">
      {text}
    </p>
  ),
  count,
});

const countIn = (rows: Row[]): number => rows.reduce((sum, { count }) => sum + count, 0);

/** Oldest first. */
function rowsOf({ at, records, skipped }: TailUpdate): Row[] {
  const time = clock(at);
  const rows = records.map((record) => ({
    node: <RecordRow key={rowsMade++} record={record} time={time} />,
    count: 1,
    isRecord: true,
  }));
  if (skipped === 0) return rows;
  return [mark(`Skipped ${counted(skipped, 'record')} that came too fast to show`, skipped), ...rows];
}

function extend({ rows, total }: Feed, added: Row[]): Feed {
  const all = [...added.toReversed(), ...rows];
  const oldest = all.filter(({ isRecord }) => isRecord)[TAIL_RECORDS - 1];
  return { rows: oldest ? all.slice(0, all.indexOf(oldest) + 1) : all, total: total + countIn(added) };
}

/** Starts afresh when `text` changes, and connects again whenever it is cut off. */
function useFeed(text: string): { feed: Feed; bound: boolean; error?: string } {
  const [feed, setFeed] = useState(EMPTY);
  const [link, setLink] = useState<{ bound: boolean; error?: string }>({ bound: false });
  useEffect(() => {
    const stop = new AbortController();
    const add = (rows: Row[]): void => setFeed((older) => extend(older, rows));
    let heardAt: number | undefined;
    async function follow(): Promise<void> {
      let cutAt = heardAt;
      for await (const update of tail(patternsIn(text), stop.signal)) {
        if (stop.signal.aborted) return;
        if (cutAt)
          add([mark(`Disconnected: records from ${clock(cutAt)} to ${clock(update.at)} may be missing`)]);
        [cutAt, heardAt] = [undefined, update.at];
        add(rowsOf(update));
        setLink({ bound: true });
      }
    }
    setFeed(EMPTY);
    setLink({ bound: false });
    (async () => {
      for (; !stop.signal.aborted; await sleep(RETRY_MS)) {
        const error = await follow().catch(({ message }) => message);
        if (!stop.signal.aborted) setLink({ bound: false, error });
      }
    })();
    return () => stop.abort();
  }, [text]);
  return { feed, ...link };
}

export function Tail(): VNode {
  const followed = useAddress().state.q ?? '#';
  const { feed, bound, error } = useFeed(followed);
  const [typed, setTyped] = useState(followed);
  // A pause holds only what is shown. The feed goes on, so the pause leaves no gap.
  const [held, setHeld] = useState<Feed>();
  useEffect(() => {
    setTyped(followed);
    setHeld(undefined);
  }, [followed]);

  function follow(): void {
    goTo({ q: typed.trim() });
    setHeld(undefined);
  }

  const { rows, total } = held ?? feed;
  const earlier = total - countIn(rows);
  const state = held ? `paused, ${exact(feed.total - total)} new` : bound ? 'following' : 'connecting';
  return (
    <Panel title="Live tail" tools={<Badge tone={bound && !held ? 'good' : 'quiet'}>{state}</Badge>}>
      <Form
        label="Patterns"
        field={{
          ...CODE_FIELD,
          value: typed,
          placeholder: 'core.#, *.error.*',
          onInput: (event) => setTyped(event.currentTarget.value),
        }}
        verb="Follow"
        onSubmit={follow}
      >
        <Button onClick={() => setHeld(held ? undefined : feed)}>{held ? 'Resume' : 'Pause'}</Button>
      </Form>
      <Notice error={error} />
      {/* Going to a record pauses the tail, or it would scroll away as it is read. */}
      <div class="records" onFocusIn={() => setHeld(held ?? feed)}>
        {rows.map(({ node }) => node)}
        {earlier > 0 && <p class="gap">Not shown: {counted(earlier, 'earlier record')}</p>}
      </div>
      {total === 0 && (
        <p class="empty">
          New records that match <Patterns patterns={patternsIn(followed)} /> appear here, newest first.
        </p>
      )}
    </Panel>
  );
}

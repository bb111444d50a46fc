// New records that match some patterns and a filter, newest first. Each match is either shown or counted in a mark.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { sleep } from '../../support/wait.js';
import { TAIL_RECORDS, type TailUpdate } from '../protocol.js';
import { goTo, linkWith, useAddress } from './address.js';
import { stream } from './client.js';
import { clock, counted, exact } from './format.js';
import { RETRY_MS } from './hooks.js';
import { Badge, Button, CodeField, Notice, Panel, Patterns, Warnings } from './parts.js';
import { PATTERNS_EXAMPLE, patternsIn } from './patterns.js';
import { queryIn, type TypedQuery, warningsOn, withCondition } from './query.js';
import { RecordRow } from './record.js';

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
function rowsOf({ at, records, skipped }: TailUpdate, filter: string): Row[] {
  const narrowed = (condition: string): string => linkWith({ filter: withCondition(filter, condition) });
  const time = clock(at);
  const rows = records.map((record) => ({
    node: <RecordRow key={rowsMade++} record={record} time={time} narrowed={narrowed} />,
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

/** Patterns have a field of their own here, so one in the filter is text. */
function queryOf(keys: string, filter: string): TypedQuery {
  const { patterns, where, grep } = queryIn(filter);
  return { patterns: patternsIn(keys), where, grep: [...grep, ...patterns], ignoreCase: true };
}

interface Link {
  state: 'connecting' | 'following' | 'stopped';
  error?: string;
  warnings?: string[];
}

/** Starts afresh when what it follows changes, and connects again whenever it is cut off. */
function useFeed(keys: string, filter: string): Link & { feed: Feed } {
  const [feed, setFeed] = useState(EMPTY);
  const [link, setLink] = useState<Link>({ state: 'connecting' });
  useEffect(() => {
    const stop = new AbortController();
    const add = (rows: Row[]): void => setFeed((older) => extend(older, rows));
    let heardAt: number | undefined;
    async function follow(): Promise<void> {
      let cutAt = heardAt;
      for await (const update of stream('tail', queryOf(keys, filter), stop.signal)) {
        if (stop.signal.aborted) return;
        if (cutAt)
          add([mark(`Disconnected: records from ${clock(cutAt)} to ${clock(update.at)} may be missing`)]);
        [cutAt, heardAt] = [undefined, update.at];
        add(rowsOf(update, filter));
        const { error, warnings } = update;
        setLink((link) => ({
          state: error ? 'stopped' : 'following',
          error,
          warnings: warnings ?? link.warnings,
        }));
        // To try such conditions again would hold up the pipeline again.
        if (error) stop.abort();
      }
    }
    setFeed(EMPTY);
    setLink({ state: 'connecting' });
    (async () => {
      for (; !stop.signal.aborted; await sleep(RETRY_MS)) {
        const error = await follow().catch(({ message }) => message);
        if (!stop.signal.aborted) setLink({ state: 'connecting', error });
      }
    })();
    return () => stop.abort();
  }, [keys, filter]);
  return { feed, ...link };
}

export function Tail(): VNode {
  const { q: keys = '#', filter = '' } = useAddress().state;
  const { feed, state, error, warnings } = useFeed(keys, filter);
  const [typed, setTyped] = useState({ keys, filter });
  // A pause holds only what is shown. The feed goes on, so the pause leaves no gap.
  const [held, setHeld] = useState<Feed>();
  useEffect(() => {
    setTyped({ keys, filter });
    setHeld(undefined);
  }, [keys, filter]);

  function follow(event: Event): void {
    event.preventDefault();
    goTo({ q: typed.keys.trim(), filter: typed.filter.trim() });
    setHeld(undefined);
  }

  const query = queryOf(keys, filter);
  const { rows, total } = held ?? feed;
  const earlier = total - countIn(rows);
  const shown = held ? `paused, ${exact(feed.total - total)} new` : state;
  return (
    <Panel title="Live tail" tools={<Badge tone={shown === 'following' ? 'good' : 'quiet'}>{shown}</Badge>}>
      <form onSubmit={follow}>
        <CodeField
          label="Patterns"
          example={PATTERNS_EXAMPLE}
          value={typed.keys}
          onEdit={(keys) => setTyped({ ...typed, keys })}
        />
        <CodeField
          label="Filter"
          example="status>=500 timeout"
          value={typed.filter}
          onEdit={(filter) => setTyped({ ...typed, filter })}
        />
        <button type="submit" class="primary">
          Follow
        </button>
        <Button onClick={() => setHeld(held ? undefined : feed)}>{held ? 'Resume' : 'Pause'}</Button>
      </form>
      <Notice error={error} />
      <Warnings warnings={[...warningsOn(query), ...(warnings ?? [])]} />
      {/* Going to a record pauses the tail, or it would scroll away as it is read. */}
      <div class="records" onFocusIn={() => setHeld(held ?? feed)}>
        {rows.map(({ node }) => node)}
        {earlier > 0 && <p class="gap">Not shown: {counted(earlier, 'earlier record')}</p>}
      </div>
      {total === 0 && (
        <p class="empty">
          New records that match <Patterns patterns={[...query.patterns, ...query.where, ...query.grep]} />{' '}
          appear here, newest first.
        </p>
      )}
    </Panel>
  );
}

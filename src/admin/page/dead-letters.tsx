// What sinks have refused, and why.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { SinkStatus } from '../../pipeline/status.js';
import { amend, goTo, useAddress } from './address.js';
import { call } from './client.js';
import { counted, dayAndMinute, exact } from './format.js';
import { useAction, useAnswer } from './hooks.js';
import type { Live } from './live.js';
import { Button, Notice, Panel, type ViewProps } from './parts.js';
import { RecordRow } from './record.js';

/** Each sink or source that has dead letters, with how many. */
export function deadLetterCounts({ status }: Live): [string, number][] {
  const owners: [string, number][] = [
    ...Object.entries(status.sinks).map(([id, { dead }]): [string, number] => [id, dead]),
    ...Object.entries(status.sources).map(([name, { dead }]): [string, number] => [`source:${name}`, dead]),
  ];
  return owners.filter(([, count]) => count > 0);
}

interface Shown {
  sink: string;
  count: number;
  /** How many it has ever refused. This grows when a replay is refused again, though `count` ends up the same. */
  rejected: number;
}

function Letters({ sink, count, rejected }: Shown): VNode {
  const { answer: letters = [], error } = useAnswer(
    (outdated) => call('deadLetters', { sink }, outdated),
    [sink, count, rejected],
  );
  return (
    <>
      <Notice error={error} />
      <div class="records dated">
        {letters.map((letter, index) => (
          <RecordRow
            key={index}
            record={letter}
            time={dayAndMinute(new Date(letter.time).getTime())}
            reason={letter.reason}
          />
        ))}
      </div>
      {letters.length > 0 && letters.length < count && (
        <p class="hint">
          These are the oldest {exact(letters.length)}. <code>topiclog dead list</code> shows all.
        </p>
      )}
    </>
  );
}

/** With nothing to replay the button is not removed or `disabled`, since it would lose the focus. */
function Replay({ sink, count, rejected }: Shown): VNode {
  const { run, outcome } = useAction();
  const [before, setBefore] = useState<Omit<Shown, 'sink'>>();
  // Until the next snapshot, the count is still that of before the replay.
  const left = before?.count === count && before.rejected === rejected ? 0 : count;
  const refused = rejected - (before?.rejected ?? rejected);
  async function replay(): Promise<string> {
    const { replayed } = await call('replay', { sink });
    setBefore({ count, rejected });
    return `Put ${counted(replayed, 'record')} back in line for ${sink}`;
  }
  const setback = outcome.done && refused > 0 && `${outcome.done}; it has refused ${exact(refused)} since`;
  return (
    <>
      <Button class="primary replay" aria-disabled={left === 0} onClick={() => left > 0 && run(replay)}>
        Replay {counted(left, 'record')} to {sink}
      </Button>
      <Notice {...(setback ? { error: setback } : outcome)} />
    </>
  );
}

/** Replayed records join the backlog, where nothing tells them from the others. */
const mayOweReplayed = (sink?: SinkStatus): sink is SinkStatus =>
  sink !== undefined && sink.backlog > 0 && sink.rejected > sink.dead;

function Waiting({ id, sink: { backlog, state, lastError } }: { id: string; sink: SinkStatus }): VNode {
  return (
    <p class={`notice ${state === 'failing' ? 'bad' : 'quiet'}`}>
      {id} is still owed {counted(backlog, 'record')}, with any that were replayed.
      {state !== 'ok' && ` It is ${state}${lastError ? `: ${lastError}` : '.'}`}
    </p>
  );
}

export function DeadLetters({ live }: ViewProps): VNode {
  const counts = new Map(deadLetterCounts(live));
  const { sinks, sources } = live.status;
  const [first] = [...counts.keys(), ...Object.keys(sinks).filter((id) => mayOweReplayed(sinks[id]))];
  // Only the address says which sink is shown, so it does not change when the counts do.
  const sink = useAddress().state.q;
  useEffect(() => {
    if (!sink) amend({ q: first });
  }, [sink, first]);
  const count = counts.get(sink ?? '') ?? 0;
  if (sink) counts.set(sink, count);
  const status = sinks[sink ?? ''];
  const figures = { count, rejected: status?.rejected ?? 0 };
  const isOwed = mayOweReplayed(status);
  const names = [...Object.keys(sinks), ...Object.keys(sources).map((name) => `source:${name}`)];
  const none =
    sink && !names.includes(sink)
      ? `There is no sink or source ${sink}`
      : `There are none${sink ? ` for ${sink}` : ''}`;
  return (
    <Panel title="Dead letters">
      {sink && (
        <div class="fields">
          <label>
            Refused by
            <select value={sink} onChange={(event) => goTo({ q: event.currentTarget.value })}>
              {[...counts].map(([id, held]) => (
                <option key={id} value={id}>{`${id} (${exact(held)})`}</option>
              ))}
            </select>
          </label>
          {!sink.startsWith('source:') && <Replay key={sink} sink={sink} {...figures} />}
        </div>
      )}
      {sink && count > 0 && <Letters key={sink} sink={sink} {...figures} />}
      {sink && isOwed && <Waiting id={sink} sink={status} />}
      {count === 0 && !isOwed && (
        <p class="empty">{none}. A record that a sink refuses is kept here, with the reason.</p>
      )}
    </Panel>
  );
}

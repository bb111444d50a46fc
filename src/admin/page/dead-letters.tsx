// What sinks have refused, and why.
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { amend, goTo, useAddress } from './address.js';
import { call } from './client.js';
import { counted, exact } from './format.js';
import { useAction, useAnswer } from './hooks.js';
import type { Live } from './live.js';
import { Button, Notice, Panel, RecordRow, type ViewProps } from './parts.js';

const dayAndTime = new Intl.DateTimeFormat('en-GB', {
  day: 'numeric',
  month: 'short',
  hour: '2-digit',
  minute: '2-digit',
});

/** Each sink or source that has dead letters, with how many. */
export function deadLetterCounts({ status }: Live): [string, number][] {
  const owners: [string, number][] = [
    ...Object.entries(status.sinks).map(([id, { dead }]): [string, number] => [id, dead]),
    ...Object.entries(status.sources).map(([name, { dead }]): [string, number] => [`source:${name}`, dead]),
  ];
  return owners.filter(([, count]) => count > 0);
}

function Letters({ sink, count }: { sink: string; count: number }): VNode {
  const { answer: letters = [], error } = useAnswer(
    (outdated) => call('deadLetters', { sink }, outdated),
    [sink, count],
  );
  return (
    <>
      <Notice error={error} />
      <div class="records dated">
        {letters.map((letter, index) => (
          <RecordRow
            key={index}
            record={letter}
            time={dayAndTime.format(new Date(letter.time))}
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
function Replay({ sink, count }: { sink: string; count: number }): VNode {
  const { run, outcome } = useAction();
  async function replay(): Promise<string> {
    const { replayed } = await call('replay', { sink });
    return `Put ${counted(replayed, 'record')} back in line for ${sink}`;
  }
  return (
    <>
      <Button class="primary" aria-disabled={count === 0} onClick={() => count > 0 && run(replay)}>
        Replay {counted(count, 'record')}
      </Button>
      <Notice {...outcome} />
    </>
  );
}

export function DeadLetters({ live }: ViewProps): VNode {
  const counts = new Map(deadLetterCounts(live));
  const [first] = counts.keys();
  // Only the address says which sink is shown, so it does not change when the counts do.
  const sink = useAddress().state.q;
  useEffect(() => {
    if (!sink) amend({ q: first });
  }, [sink, first]);
  const count = counts.get(sink ?? '') ?? 0;
  if (sink) counts.set(sink, count);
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
          {!sink.startsWith('source:') && <Replay key={sink} sink={sink} count={count} />}
        </div>
      )}
      {sink && count > 0 ? (
        <Letters key={sink} sink={sink} count={count} />
      ) : (
        <p class="empty">
          There are none{sink && ` for ${sink}`}. A record that a sink refuses is kept here, with the reason.
        </p>
      )}
    </Panel>
  );
}

// What sinks have refused, and why.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Calls } from '../protocol.js';
import { call } from './client.js';
import { counted, exact } from './format.js';
import { useAction } from './hooks.js';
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
  const [letters, setLetters] = useState<Calls['deadLetters']['answer']>([]);
  const { run, outcome } = useAction();
  useEffect(() => void run(async () => setLetters(await call('deadLetters', { sink }))), [sink, count]);
  return (
    <>
      <Notice {...outcome} />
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

export function DeadLetters({ live, subject }: ViewProps): VNode {
  const owners = deadLetterCounts(live);
  const [chosen, setChosen] = useState(subject);
  const { run, outcome } = useAction();
  const [sink, count] = owners.find(([id]) => id === chosen) ?? owners[0] ?? [];
  async function replay(): Promise<string> {
    const { replayed } = await call('replay', { sink });
    return `Put ${counted(replayed, 'record')} back in line for ${sink}`;
  }
  return (
    <Panel title="Dead letters">
      {sink !== undefined && (
        <div class="fields">
          <label>
            Refused by
            <select value={sink} onChange={(event) => setChosen(event.currentTarget.value)}>
              {owners.map(([id, held]) => (
                <option key={id} value={id}>{`${id} (${exact(held)})`}</option>
              ))}
            </select>
          </label>
          {!sink.startsWith('source:') && (
            <Button class="primary" onClick={() => run(replay)}>
              Replay {counted(count, 'record')}
            </Button>
          )}
        </div>
      )}
      <Notice {...outcome} />
      {sink === undefined ? (
        <p class="empty">There are none. A record that a sink refuses is kept here, with the reason.</p>
      ) : (
        <Letters key={sink} sink={sink} count={count} />
      )}
    </Panel>
  );
}

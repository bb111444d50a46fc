// Retained records that match a query: how many there are over time, and the newest of them.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type Findings, PAGE_RECORDS, type SearchRequest } from '../../protocol.js';
import { goTo, linkWith, type State, useAddress } from '../address.js';
import { counted, exact, moment, withLocalTimes } from '../format.js';
import { Badge, Button, Notice, Panel, type ViewProps, Warnings } from '../parts.js';
import { queryIn, type TypedQuery, warningsOn, withCondition } from '../query.js';
import { RecordRow } from '../record.js';
import { Histogram } from './histogram.js';
import { QueryForm } from './query-form.js';
import { exactRange } from './time-range.js';
import { type Run, useSearch } from './use-search.js';

const SETUP = `queues:
  recent:
    bindings: ["#"]
    retain: { for: 7d, size: 2GiB }`;

function requestOf({ q = '', queue, since, until, before }: State): SearchRequest & TypedQuery {
  const [time, sequence] = before?.split('_').map(Number) ?? [];
  return {
    ...queryIn(q),
    queue,
    since,
    until,
    before: before ? [time, sequence] : undefined,
    zoneOffsetMs: -60_000 * new Date().getTimezoneOffset(),
  };
}

function Progress({ state, findings, isOutdated, cancel }: Run): VNode | null {
  const progress = isOutdated ? 0 : (findings?.progress ?? 0);
  if (state === 'done' || state === 'failed') return null;
  if (state === 'cancelled') return <Badge tone="warn">cancelled at {Math.floor(100 * progress)}%</Badge>;
  return (
    <div class="running">
      {state === 'waiting' && <small>waiting for other searches to end</small>}
      <progress aria-label="Searched" value={progress} />
      <Button onClick={cancel}>Cancel</Button>
    </div>
  );
}

function Pages({ total, newer, records }: Findings): VNode {
  const shown = newer + records.length;
  const turnTo = (before?: string) => (): void => {
    goTo({ before });
    scrollTo(0, 0);
  };
  return (
    <div class="pages">
      <small>
        {records.length > 0 && `${exact(newer + 1)} to ${exact(shown)} of ${exact(total)}, newest first`}
      </small>
      {newer > 0 && <Button onClick={turnTo(undefined)}>Newest</Button>}
      {shown < total && (
        <Button onClick={turnTo(records.at(-1)?.position.join('_'))}>
          {Math.min(PAGE_RECORDS, total - shown)} older
        </Button>
      )}
    </div>
  );
}

function Matches({ findings, q = '' }: { findings: Findings; q?: string }): VNode {
  const narrowed = (condition: string): string =>
    linkWith({ q: withCondition(q, condition), before: undefined });
  return (
    <>
      <Histogram bars={findings.bars} onNarrow={(bar) => goTo({ ...exactRange(bar), before: undefined })} />
      <div class="records timed">
        {findings.records.map((record) => (
          <RecordRow
            key={String(record.position)}
            record={record}
            time={moment(record.position[0])}
            narrowed={narrowed}
          />
        ))}
      </div>
      <Pages {...findings} />
    </>
  );
}

function Searching({ queues }: { queues: string[] }): VNode {
  const { state } = useAddress();
  const [attempt, setAttempt] = useState(0);
  const request = requestOf(state);
  const run = useSearch(request, attempt);
  const { findings, isOutdated } = run;
  const isWhole = run.state === 'done';
  const total = findings && `${counted(findings.total, 'record')}${isWhole || isOutdated ? '' : ' so far'}`;

  function search(changes: State): void {
    goTo({ ...changes, before: undefined });
    setAttempt(attempt + 1);
  }

  return (
    <>
      <Panel title="Search">
        <QueryForm queues={queues} state={state} request={request} bars={findings?.bars} onSearch={search} />
        <Notice error={run.error && withLocalTimes(run.error)} />
        <Warnings warnings={[...warningsOn(request), ...(findings?.warnings ?? []).map(withLocalTimes)]} />
      </Panel>
      {run.state !== 'failed' && (
        <section class="panel results" aria-label="Matches">
          <header>
            <h2 aria-live="polite" aria-busy={!isWhole && run.state !== 'cancelled'}>
              {total ?? 'Matches'}
            </h2>
            <Progress {...run} />
          </header>
          <div class="findings" aria-busy={isOutdated}>
            {findings && findings.total > 0 && <Matches findings={findings} q={state.q} />}
            {findings?.total === 0 && isWhole && <p class="empty">No retained record matches.</p>}
          </div>
        </section>
      )}
    </>
  );
}

const Setup = (): VNode => (
  <Panel title="Search">
    <div class="setup">
      <h3>No queue retains its records</h3>
      <p>
        To search here, give a queue <code>retain</code> in the config. It keeps what arrives from then on,
        and needs no sinks.
      </p>
      <pre>{SETUP}</pre>
    </div>
  </Panel>
);

export function Search({ live }: ViewProps): VNode {
  const queues = live.topology.queues.flatMap(({ name, retains }) => (retains ? name : []));
  return queues.length > 0 ? <Searching queues={queues} /> : <Setup />;
}

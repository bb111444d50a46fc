// Where would this key or record go, and why? Nothing is sent.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Route } from '../../config/explain-steps.js';
import { describeStep, type StepResult } from '../../ingest/steps/results.js';
import { sleep } from '../../support/wait.js';
import type { Topology } from '../protocol.js';
import { amend, goTo, useAddress } from './address.js';
import { call } from './client.js';
import { counted } from './format.js';
import { useAnswer } from './hooks.js';
import { Badge, CODE_FIELD, Notice, Panel, Patterns, type ViewProps } from './parts.js';
import { pasted } from './session.js';
import { idsOf } from './topology.js';

const TYPING_MS = 150;
const UNMATCHED_OPEN = 8;
/** Any other text may be a record, and stays out of the address. */
const PLAIN_KEY = /^[\p{L}\p{N}_.-]{1,255}$/u;

function Steps({ read, steps = [] }: { read?: string; steps?: StepResult[] }): VNode {
  return (
    <dl class="steps">
      {read !== undefined && (
        <div>
          <dt>read</dt>
          <dd class="changed">{read}</dd>
        </div>
      )}
      {steps.map((result) => (
        <div key={result.step}>
          <dt>{result.step}</dt>
          <dd class={result.outcome}>{describeStep(result)}</dd>
        </div>
      ))}
    </dl>
  );
}

/** The queues none of whose bindings match. */
function Unmatched({ route, topology }: { route: Route; topology: Topology }): VNode | null {
  const matched = new Set([...route.queues, ...route.rejected].map(({ name }) => name));
  const others = topology.queues.filter(({ name }) => !matched.has(name));
  if (others.length === 0) return null;
  return (
    <details class="unmatched" open={others.length <= UNMATCHED_OPEN}>
      <summary>No binding matches in {counted(others.length, 'queue')}</summary>
      <ul class="rows verdicts">
        {others.map(({ name, bindings }) => (
          <li key={name}>
            <Badge tone="quiet">no match</Badge>
            <h3>{name}</h3>
            <Patterns patterns={bindings} />
          </li>
        ))}
      </ul>
    </details>
  );
}

function Answer({ route, topology }: { route: Route; topology: Topology }): VNode {
  function fateIn(name: string): string {
    const queue = topology.queues.find((each) => each.name === name);
    const sinks = queue?.sinks.length && `to ${idsOf(queue).join(', ')}`;
    return [sinks, queue?.retains && 'retained'].filter(Boolean).join(', and ');
  }
  const steps = <Steps read={route.read ?? route.record} steps={route.steps} />;
  if (route.steps && route.record === undefined) return steps;
  const queueSteps = new Map(Object.entries(route.queueSteps ?? {}));
  return (
    <>
      {route.record !== undefined && steps}
      <p class="routed">
        <small>Key</small> <code>{route.key}</code>
      </p>
      <ul class="rows verdicts">
        {route.queues.map(({ name, bindings, sample, through }) => (
          <li key={name}>
            <Badge tone="good">{sample === undefined ? 'takes it' : `samples ${sample}`}</Badge>
            <h3>{name}</h3>
            {route.unrouted ? <small>as the unrouted queue</small> : <Patterns patterns={bindings} />}
            {through && <small>then {through.join(', then ')}</small>}
            <small>{fateIn(name)}</small>
            {queueSteps.has(name) && <Steps steps={queueSteps.get(name)} />}
          </li>
        ))}
        {route.rejected.map(({ name, bindings, reason }) => (
          <li key={name}>
            <Badge tone="quiet">leaves it</Badge>
            <h3>{name}</h3>
            <Patterns patterns={bindings} />
            <small>{reason}</small>
          </li>
        ))}
      </ul>
      {route.queues.length === 0 && <p class="notice warn">No queue takes it, so it is discarded.</p>}
      <Unmatched route={route} topology={topology} />
    </>
  );
}

export function RouteTester({ live: { topology, status } }: ViewProps): VNode {
  const { q: key, source = '', file = '' } = useAddress().state;
  const [record, setRecord] = useState(pasted.get);
  const text = key ?? record;
  const sources = new Set([...topology.sources.map(({ name }) => name), source].filter(Boolean));

  /** Keeps a record in this tab, and gives the rest for the address. A source reads any text as a record. */
  function keep(text: string, source: string): Record<string, string> {
    const isKey = !source && PLAIN_KEY.test(text);
    pasted.set(isKey ? '' : text);
    setRecord(isKey ? '' : text);
    return { q: isKey ? text : '', source };
  }

  const { answer: routes, error } = useAnswer(
    async (outdated) => {
      await sleep(TYPING_MS);
      if (text.trim() === '') return [];
      const kind = key && !source ? 'key' : undefined;
      return call('route', { text, kind, source: source || undefined, file: file || undefined }, outdated);
    },
    [text, key, source, file, status.reloadedAt],
  );

  return (
    <Panel title="Route tester" tools={<small>nothing is sent</small>}>
      <div class="fields">
        <label>
          A key, a JSON record or a line of text
          <textarea
            {...CODE_FIELD}
            rows={3}
            value={text}
            placeholder={'core.error.important\n{"system":"core","level":50}'}
            onInput={(event) => amend(keep(event.currentTarget.value, source))}
          />
        </label>
        <label>
          As read by
          <select value={source} onChange={(event) => goTo(keep(text, event.currentTarget.value))}>
            <option value="">a default source</option>
            {[...sources].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        {topology.fileSources.includes(source) && (
          <label>
            From the file
            <input
              {...CODE_FIELD}
              value={file}
              onInput={(event) => amend({ file: event.currentTarget.value })}
            />
          </label>
        )}
      </div>
      <Notice error={error} />
      <div aria-live="polite">
        {routes?.map((route, index) => (
          <Answer key={index} route={route} topology={topology} />
        ))}
      </div>
    </Panel>
  );
}

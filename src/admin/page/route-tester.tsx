// Where would this key or record go, and why? Nothing is sent.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Route } from '../../config/explain-steps.js';
import { describeStep, type StepResult } from '../../ingest/steps/results.js';
import { sleep } from '../../support/wait.js';
import type { Topology } from '../protocol.js';
import { useAddress } from './address.js';
import { call } from './client.js';
import { Badge, CODE_FIELD, Notice, Panel, Patterns, type ViewProps } from './parts.js';
import { idsOf } from './topology.js';

const TYPING_MS = 150;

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

function Answer({ route, topology }: { route: Route; topology: Topology }): VNode {
  const sinksOf = (name: string): string =>
    topology.queues.flatMap((queue) => (queue.name === name ? idsOf(queue) : [])).join(', ');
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
        {route.queues.map(({ name, bindings, sample }) => (
          <li key={name}>
            <Badge tone="good">{sample === undefined ? 'takes it' : `samples ${sample}`}</Badge>
            <h3>{name}</h3>
            {route.unrouted ? <small>as the unrouted queue</small> : <Patterns patterns={bindings} />}
            <small>to {sinksOf(name)}</small>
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
    </>
  );
}

export function RouteTester({ live: { topology } }: ViewProps): VNode {
  const [text, setText] = useState(useAddress().state.q ?? '');
  const [source, setSource] = useState('');
  const [file, setFile] = useState('');
  const [answer, setAnswer] = useState<{ routes?: Route[]; error?: string }>({});

  useEffect(() => {
    const outdated = new AbortController();
    async function test(): Promise<typeof answer> {
      await sleep(TYPING_MS);
      const question = { text, source: source || undefined, file: file || undefined };
      return text.trim() === '' ? {} : { routes: await call('route', question, outdated.signal) };
    }
    test()
      .catch((error) => ({ error: error.message }))
      .then((found) => outdated.signal.aborted || setAnswer(found));
    return () => outdated.abort();
  }, [text, source, file]);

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
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </label>
        <label>
          As read by
          <select onChange={(event) => setSource(event.currentTarget.value)}>
            <option value="">a source with default options</option>
            {topology.sources.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        {topology.fileSources.includes(source) && (
          <label>
            From the file
            <input
              class="code"
              value={file}
              spellcheck={false}
              onInput={(event) => setFile(event.currentTarget.value)}
            />
          </label>
        )}
      </div>
      <Notice error={answer.error} />
      <div aria-live="polite">
        {answer.routes?.map((route, index) => (
          <Answer key={index} route={route} topology={topology} />
        ))}
      </div>
    </Panel>
  );
}

// Is it flowing, and what is stuck?
import type { ComponentChildren, VNode } from 'preact';
import { linkTo } from './address.js';
import { Chart, type Line } from './chart.js';
import { age, counted, exact, perSecond, short, size } from './format.js';
import { Panel, type ViewProps } from './parts.js';
import { asPattern } from './patterns.js';
import { Problems } from './problems.js';
import { Topology } from './topology.js';

const KEYS_SHOWN = 8;
const RATE_LINES: Line[] = [
  { field: 'received', color: '#6574f0' },
  { field: 'delivered', color: '#14a583' },
];
const BACKLOG_LINES: Line[] = [{ field: 'backlog', color: '#dd8a12' }];

function Figure(props: { label: string; value: string; line?: Line; children: ComponentChildren }): VNode {
  return (
    <div class="figure">
      <h2>
        {props.line && <i style={{ background: props.line.color }} />}
        {props.label}
      </h2>
      <strong>{props.value}</strong>
      <small>{props.children}</small>
    </div>
  );
}

function Keys(props: { keys: [string, number][]; link(key: string): string; none: string }): VNode {
  const { keys, link, none } = props;
  if (keys.length === 0) return <p class="empty">{none}</p>;
  return (
    <ol class="keys">
      {keys.slice(0, KEYS_SHOWN).map(([key, count]) => (
        <li key={key}>
          <a href={link(key)}>{key || '(empty)'}</a>
          <i style={{ width: `${(100 * count) / keys[0][1]}%` }} />
          <small title={exact(count)}>{short(count)}</small>
        </li>
      ))}
    </ol>
  );
}

export function Overview({ live }: ViewProps): VNode {
  const { status, history, topology, backlog } = live;
  const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
  const latest = history.at(-1);
  const total = (rates: (number | undefined)[]): number | undefined =>
    rates.every((rate) => rate !== undefined) ? sum(rates) : undefined;
  const received = total(Object.keys(status.sources).map(live.receiving));
  const delivered = total(Object.keys(status.sinks).map(live.delivering));
  const sinks = Object.values(status.sinks);
  // A sink that has left the config has a backlog, but nothing reads its age.
  const ages = sinks.flatMap((sink) => sink.oldestAgeMs ?? []);
  const wait = ages.length > 0 ? `the oldest has waited ${age(Math.max(...ages))}` : 'waiting in the spool';
  const fate = topology.unrouted === undefined ? 'discarded' : `sent to ${topology.unrouted}`;
  return (
    <>
      <Problems problems={status.problems} />
      <div class="pair">
        <section class="panel" aria-label="Rates">
          <div class="figures">
            <Figure label="Received" value={perSecond(received ?? latest?.received)} line={RATE_LINES[0]}>
              {short(sum(Object.values(status.sources).map((source) => source.received)))} since the start
            </Figure>
            <Figure label="Delivered" value={perSecond(delivered ?? latest?.delivered)} line={RATE_LINES[1]}>
              {short(sum(sinks.map((sink) => sink.delivered)))} in all, to {counted(sinks.length, 'sink')}
            </Figure>
          </div>
          <Chart label="Records received and delivered a second" lines={RATE_LINES} samples={history} />
        </section>
        <section class="panel" aria-label="Backlog">
          <div class="figures">
            <Figure label="Backlog" value={short(backlog)} line={BACKLOG_LINES[0]}>
              {backlog > 0 ? wait : 'nothing is waiting'}
            </Figure>
            <Figure label="Spool" value={size(status.spool.bytes)}>
              of {size(status.spool.maxSize)}
              {status.spool.retainedBytes > 0 && `, with ${size(status.spool.retainedBytes)} retained`}
              {status.inbox.bytes > 0 && `, and ${size(status.inbox.bytes)} in apps' inboxes`}
            </Figure>
          </div>
          <Chart label="Records waiting" lines={BACKLOG_LINES} samples={history} />
        </section>
      </div>
      <Topology live={live} received={received} />
      <div class="pair">
        <Panel title="Busiest keys" tools={<small>since the start</small>}>
          <Keys
            keys={status.keys.busiest}
            link={(key) => linkTo('tail', { q: asPattern(key) })}
            none="No record has come in yet."
          />
        </Panel>
        <Panel
          title="Unrouted keys"
          tools={status.unrouted > 0 && <small>{`${counted(status.unrouted, 'record')} ${fate}`}</small>}
        >
          <Keys
            keys={status.keys.unrouted}
            link={(key) => linkTo('route', { q: key })}
            none="Every record has matched a binding."
          />
        </Panel>
      </div>
    </>
  );
}

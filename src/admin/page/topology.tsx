// Sources, exchange, queues and sinks, as nested lists that the style sheet joins with wires.
import type { RenderableProps, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SinkState } from '../../pipeline/status.js';
import type { Endpoint, QueueOutline } from '../protocol.js';
import { linkTo } from './address.js';
import { BindingsEditor } from './bindings-editor.js';
import { call } from './client.js';
import { age, counted, exact, perSecond, short } from './format.js';
import { useAction } from './hooks.js';
import type { Live } from './live.js';
import { Badge, Button, Panel, Patterns, type Tone } from './parts.js';

const QUEUES_AT_FIRST = 8;
const BINDINGS_SHOWN = 6;
const STATE_TONES: Record<SinkState, Tone> = {
  ok: 'good',
  waiting: 'quiet',
  failing: 'bad',
  paused: 'warn',
  ended: 'warn',
  stopped: 'quiet',
  removed: 'quiet',
};

const flowing = (rate: number | undefined): string => (rate ? 'flowing' : '');
const Rate = ({ rate }: { rate?: number }): VNode => (
  <span class={`rate ${flowing(rate)}`}>{perSecond(rate)}</span>
);
export const idsOf = ({ name, sinks }: QueueOutline): string[] => sinks.map((sink) => `${name}/${sink.name}`);

const Place = ({ type, place }: Omit<Endpoint, 'name'>): VNode => (
  <small class="place" title={place}>
    <b>{type}</b> {place}
  </small>
);

const Box = ({ title, tools, children }: RenderableProps<{ title: string; tools?: VNode }>): VNode => (
  <div class="node">
    <header>
      <h3>{title}</h3>
      {tools}
    </header>
    {children}
  </div>
);

function Source({ live, name }: { live: Live; name: string }): VNode {
  const rate = live.receiving(name);
  const configured = live.topology.sources.find((source) => source.name === name);
  return (
    <li class={flowing(rate)}>
      <Box title={name} tools={<Rate rate={rate} />}>
        {configured && <Place {...configured} />}
        {name === '(inbox)' && <small>pino apps, and topiclog send</small>}
      </Box>
    </li>
  );
}

function Sink({ live, id, sink }: { live: Live; id: string; sink: Endpoint }): VNode {
  const { state, delivered, backlog, oldestAgeMs, dead, droppedBy, lastError } = live.status.sinks[id];
  const rate = live.delivering(id);
  const { run, outcome } = useAction();
  const paused = state === 'paused';
  const verb = paused ? 'Resume' : 'Pause';
  const error = outcome.error ?? lastError;
  const isBehind = backlog > 0 && (state !== 'ok' || (oldestAgeMs ?? 0) > 2000);
  return (
    <li class={flowing(rate)}>
      <article class={`node sink ${STATE_TONES[state]}`} aria-label={id}>
        <header>
          <h4>{sink.name}</h4>
          <Badge tone={STATE_TONES[state]}>{state}</Badge>
          <Rate rate={rate} />
          <Button
            aria-label={`${verb} ${id}`}
            onClick={() => run(() => call('pause', { sink: id, paused: !paused }))}
          >
            {verb}
          </Button>
        </header>
        <div class="facts">
          <Place {...sink} />
          {isBehind && (
            <small class="warn">{`${short(backlog)} waiting${oldestAgeMs ? ` for ${age(oldestAgeMs)}` : ''}`}</small>
          )}
          {dead > 0 && (
            <a class="bad" href={linkTo('dead', { q: id })}>
              {short(dead)} dead
            </a>
          )}
          {Object.entries(droppedBy).map(([reason, count]) => (
            <small key={reason}>{`${short(count)} dropped (${reason})`}</small>
          ))}
          <small title={exact(delivered)}>{short(delivered)} delivered</small>
        </div>
        {error && <p class="error">{error}</p>}
      </article>
    </li>
  );
}

function Queue({ live, queue, edit }: { live: Live; queue: QueueOutline; edit(): void }): VNode {
  const { name, bindings, traits, sinks } = queue;
  const ids = idsOf(queue);
  const tags = name === live.topology.unrouted ? ['unrouted', ...traits] : traits;
  return (
    <li class={flowing(ids.map(live.delivering).find(Boolean))}>
      <div class="queue">
        <div class="node">
          <header>
            <h3>{name}</h3>
            <small class="tags">{tags.join(' · ')}</small>
            <Button aria-label={`Edit the bindings of ${name}`} onClick={edit}>
              Edit
            </Button>
          </header>
          <Patterns patterns={bindings.slice(0, BINDINGS_SHOWN)} />
          {bindings.length > BINDINGS_SHOWN && <small>and {bindings.length - BINDINGS_SHOWN} more</small>}
          {bindings.length === 0 && <small>no bindings</small>}
        </div>
      </div>
      <ul class="branches">
        {sinks.map((sink, index) => (
          <Sink key={sink.name} live={live} id={ids[index]} sink={sink} />
        ))}
      </ul>
    </li>
  );
}

/** Of many queues, those in trouble are chosen first. All keep the config's order, so that none jumps when paused. */
function firstQueues(queues: QueueOutline[], { status }: Live): QueueOutline[] {
  const trouble = (queue: QueueOutline): number =>
    Math.max(
      ...idsOf(queue).map((id) => (status.sinks[id].state !== 'ok' ? 2 : Math.sign(status.sinks[id].dead))),
    );
  const chosen = queues.toSorted((a, b) => trouble(b) - trouble(a)).slice(0, QUEUES_AT_FIRST);
  return queues.filter((queue) => chosen.includes(queue));
}

export function Topology({ live, received }: { live: Live; received?: number }): VNode {
  const { queues } = live.topology;
  const [filter, setFilter] = useState('');
  const [showsAll, setShowsAll] = useState(false);
  const [edited, setEdited] = useState<string>();
  const matching = queues.filter((queue) =>
    [...idsOf(queue), ...queue.bindings].some((text) =>
      text.toLowerCase().includes(filter.trim().toLowerCase()),
    ),
  );
  const shown = showsAll ? matching : firstQueues(matching, live);
  const sources = Object.keys(live.status.sources);
  const editedQueue = queues.find(({ name }) => name === edited);
  const search = (
    <input
      type="search"
      aria-label="Find a queue, sink or binding"
      placeholder="Find a queue, sink or binding"
      onInput={(event) => setFilter(event.currentTarget.value)}
    />
  );
  return (
    <Panel title="Topology" tools={(queues.length > QUEUES_AT_FIRST || filter) && search}>
      <div class="topology">
        <div class="captions" aria-hidden="true">
          <span>Sources</span>
          <span>Exchange</span>
          <span>Queues</span>
          <span>Sinks</span>
        </div>
        <ul class="branches sources" aria-label="Sources">
          {sources.map((name) => (
            <Source key={name} live={live} name={name} />
          ))}
          {sources.length === 0 && (
            <li>
              <Box title="No sources">
                <small>Apps log through pino.</small>
              </Box>
            </li>
          )}
        </ul>
        <div class={`exchange ${flowing(received)}`}>
          <Box title="topic" tools={<Rate rate={received} />}>
            <small>{counted(queues.flatMap(({ bindings }) => bindings).length, 'binding')}</small>
            <small>{perSecond(live.unroutedRate)} unrouted</small>
          </Box>
        </div>
        <ul class="branches queues" aria-label="Queues">
          {shown.map((queue) => (
            <Queue key={queue.name} live={live} queue={queue} edit={() => setEdited(queue.name)} />
          ))}
        </ul>
      </div>
      {matching.length === 0 && <p class="empty">No queue matches.</p>}
      {matching.length > QUEUES_AT_FIRST && (
        <Button class="more" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show all ${matching.length} queues`}
        </Button>
      )}
      {editedQueue && <BindingsEditor queue={editedQueue} onClose={() => setEdited(undefined)} />}
    </Panel>
  );
}

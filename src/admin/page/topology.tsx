// Sources, exchange, queues and sinks, as nested lists that the style sheet joins with wires.
import type { RenderableProps, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { SinkState, SinkStatus } from '../../pipeline/status.js';
import type { Endpoint, QueueOutline } from '../protocol.js';
import { amend, goTo, linkTo, useAddress } from './address.js';
import { BindingsEditor } from './bindings-editor.js';
import { call } from './client.js';
import { age, counted, dayAndMinute, exact, perSecond, short, size } from './format.js';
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

const Drops = ({ by }: { by: SinkStatus['droppedBy'] }): VNode => (
  <>
    {Object.entries(by).map(([reason, count]) => (
      <small key={reason}>{`${short(count)} dropped (${reason})`}</small>
    ))}
  </>
);

type BoxProps = RenderableProps<{ title: string; tools?: VNode; tone?: Tone }>;

const Box = ({ title, tools, tone = 'quiet', children }: BoxProps): VNode => (
  <div class={`node ${tone}`}>
    <header>
      <h3>{title}</h3>
      {tools}
    </header>
    {children}
  </div>
);

function Source({ live, name }: { live: Live; name: string }): VNode {
  const rate = live.receiving(name);
  const { error } = live.status.sources[name];
  const configured = live.topology.sources.find((source) => source.name === name);
  return (
    <li class={flowing(rate)}>
      <Box title={name} tools={<Rate rate={rate} />} tone={error ? 'bad' : undefined}>
        {configured && <Place {...configured} />}
        {name === '(inbox)' && <small>pino apps, and topiclog send</small>}
        {error && <p class="error">{error}</p>}
      </Box>
    </li>
  );
}

function Sink({ live, id, sink }: { live: Live; id: string; sink: Endpoint }): VNode {
  const { state, paused, delivered, backlog, oldestAgeMs, dead, droppedBy, lastError } =
    live.status.sinks[id];
  const rate = live.delivering(id);
  const { run, outcome } = useAction();
  const verb = paused ? 'Resume' : 'Pause';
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
          <Drops by={droppedBy} />
          <small title={exact(delivered)}>{short(delivered)} delivered</small>
        </div>
        {lastError && <p class="error">{lastError}</p>}
        {outcome.error && (
          <p class="error" role="alert">
            {outcome.error}
          </p>
        )}
      </article>
    </li>
  );
}

function Retained({ live, queue }: { live: Live; queue: string }): VNode | null {
  const retained = live.status.retained[queue];
  if (!retained) return null;
  const { records, bytes, oldest, droppedBy } = retained;
  const limits = [retained.for && age(retained.for), retained.size && size(retained.size)].filter(Boolean);
  return (
    <li class={flowing(live.retaining(queue))}>
      <article class="node sink" aria-label={`Retained by ${queue}`}>
        <header>
          <h4>retained</h4>
          <a href={linkTo('search', { queue })}>Search</a>
        </header>
        <div class="facts">
          <small class="place">up to {limits.join(' or ')}</small>
          <Drops by={droppedBy} />
          <small title={exact(records)}>{`${short(records)} kept, ${size(bytes)}`}</small>
          {oldest !== null && <small>back to {dayAndMinute(oldest)}</small>}
        </div>
      </article>
    </li>
  );
}

function Queue({ live, queue }: { live: Live; queue: QueueOutline }): VNode {
  const { name, bindings, traits, sinks, retains } = queue;
  const ids = idsOf(queue);
  const tags = name === live.topology.unrouted ? ['unrouted', ...traits] : traits;
  return (
    <li class={flowing(ids.map(live.delivering).find(Boolean) ?? live.retaining(name))}>
      <div class="queue">
        <div class="node">
          <header>
            <h3>{name}</h3>
            <Button aria-label={`Edit the bindings of ${name}`} onClick={() => goTo({ edit: name })}>
              Edit
            </Button>
          </header>
          <Patterns patterns={bindings.slice(0, BINDINGS_SHOWN)} />
          {bindings.length > BINDINGS_SHOWN && <small>and {bindings.length - BINDINGS_SHOWN} more</small>}
          {bindings.length === 0 && <small>no bindings</small>}
          {tags.length > 0 && <small>{tags.join(' · ')}</small>}
        </div>
      </div>
      <ul class="branches">
        {sinks.map((sink, index) => (
          <Sink key={sink.name} live={live} id={ids[index]} sink={sink} />
        ))}
        {retains && <Retained live={live} queue={name} />}
      </ul>
    </li>
  );
}

/** The queues that hold `text`: first by their very name, then by a whole sink or binding, then by a part. */
function find(queues: QueueOutline[], text: string): QueueOutline[] {
  const wanted = text.trim().toLowerCase();
  function rank(queue: QueueOutline): number {
    const { name, sinks, bindings } = queue;
    const texts = [name, ...idsOf(queue), ...sinks.map((sink) => sink.name), ...bindings].map((each) =>
      each.toLowerCase(),
    );
    const tests = [texts[0] === wanted, texts.includes(wanted), texts.some((each) => each.includes(wanted))];
    return tests.indexOf(true);
  }
  return [0, 1, 2].flatMap((each) => queues.filter((queue) => rank(queue) === each));
}

function troubledFirst(queues: QueueOutline[], { status: { sinks } }: Live): QueueOutline[] {
  const trouble = (queue: QueueOutline): number =>
    Math.max(0, ...idsOf(queue).map((id) => (sinks[id].state !== 'ok' ? 2 : Math.sign(sinks[id].dead))));
  return queues.toSorted((a, b) => trouble(b) - trouble(a));
}

export function Topology({ live, received }: { live: Live; received?: number }): VNode {
  const { queues } = live.topology;
  const { q: filter = '', all, edit } = useAddress().state;
  const matching = find(queues, filter);
  // A queue that has been shown stays, in the same order, so that none goes from under the pointer.
  const chosen = useMemo(() => new Set<string>(), [filter, all]);
  for (const { name } of (filter ? matching : troubledFirst(matching, live)).slice(0, QUEUES_AT_FIRST))
    chosen.add(name);
  const shown = matching.filter(({ name }) => all || chosen.has(name));
  const sources = Object.keys(live.status.sources);
  const editedQueue = queues.find(({ name }) => name === edit);
  const search = (
    <input
      type="search"
      aria-label="Find a queue, sink or binding"
      placeholder="Find a queue, sink or binding"
      value={filter}
      onInput={(event) => amend({ q: event.currentTarget.value })}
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
            <Queue key={queue.name} live={live} queue={queue} />
          ))}
        </ul>
      </div>
      {matching.length === 0 && <p class="empty">No queue matches.</p>}
      {matching.length > QUEUES_AT_FIRST && (
        <Button class="more" onClick={() => amend({ all: all ? undefined : '1' })}>
          {all ? 'Show fewer' : `Show all ${matching.length} queues`}
        </Button>
      )}
      {editedQueue && (
        <BindingsEditor key={edit} queue={editedQueue} onClose={() => amend({ edit: undefined })} />
      )}
    </Panel>
  );
}

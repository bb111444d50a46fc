// Everything from the daemon is rendered as text nodes; the content security policy forbids any other way.
import { render, type VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useAddress } from './address.js';
import { call } from './client.js';
import { DeadLetters, deadLetterCounts } from './dead-letters.js';
import { age, short } from './format.js';
import { useAction, useSteadyUnderPointer, useWindowValue } from './hooks.js';
import { type Live, useLive } from './live.js';
import { Overview } from './overview.js';
import { Badge, Button, Form, Notice, type Tone } from './parts.js';
import { toneOf } from './problems.js';
import { RouteTester } from './route-tester.js';
import { Search } from './search/search.js';
import { session } from './session.js';
import { Tail } from './tail.js';

const VIEWS = [
  { name: 'overview', title: 'Overview', View: Overview },
  { name: 'search', title: 'Search', View: Search },
  { name: 'tail', title: 'Live tail', View: Tail },
  { name: 'route', title: 'Route tester', View: RouteTester },
  { name: 'dead', title: 'Dead letters', View: DeadLetters },
];

const Brand = (): VNode => (
  <h1>
    <img src="icon.svg" alt="" width="26" height="26" />
    topiclog
  </h1>
);

function LoginPage(): VNode {
  const input = useRef<HTMLInputElement>(null);
  const { run, outcome } = useAction();
  useEffect(() => {
    document.title = 'topiclog';
    input.current?.focus();
  }, []);
  const enter = async (): Promise<void> => {
    input.current?.select();
    session.start((await call('login', { password: input.current?.value ?? '' })).session);
  };
  const field = { ref: input, type: 'password', autocomplete: 'current-password', required: true } as const;
  return (
    <main class="login panel">
      <Brand />
      <Form label="Password" field={field} verb="Log in" onSubmit={() => run(enter)} />
      <Notice error={outcome.error ?? session.ending()} />
      <p class="hint">
        It is <code>admin.password</code> in the config. If that is not set, <code>topiclog status</code>{' '}
        shows it.
      </p>
    </main>
  );
}

function verdictOn(live: Live | undefined, trouble: string | undefined): [Tone, string] {
  if (trouble) return ['bad', 'Disconnected'];
  if (!live) return ['quiet', 'Connecting'];
  const [worst] = live.status.problems;
  return worst ? [toneOf(worst), 'Needs attention'] : ['good', 'Healthy'];
}

/** It does not wait for the daemon, which may hang. */
function logOut(): void {
  call('logout', {}).catch(() => {});
  session.end();
}

function Console(): VNode {
  const { live, trouble } = useLive();
  useSteadyUnderPointer('section.panel, .topology li', live);
  const wanted = useAddress().view;
  const view = VIEWS.find(({ name }) => name === wanted) ?? VIEWS[0];
  const dead = live ? deadLetterCounts(live).reduce((sum, [, count]) => sum + count, 0) : 0;
  const [tone, verdict] = verdictOn(live, trouble);
  useEffect(() => {
    document.title = [view.title, live?.host, 'topiclog'].filter(Boolean).join(' · ');
  }, [view, live?.host]);
  return (
    <>
      <header class="top">
        <Brand />
        <nav>
          {VIEWS.map(({ name, title }) => (
            <a key={name} href={`#${name}`} aria-current={name === view.name ? 'page' : undefined}>
              {title}
              {name === 'dead' && dead > 0 && <span class="count">{short(dead)}</span>}
            </a>
          ))}
        </nav>
        <small class="host">
          {live && `${live.host}, up ${age(live.at - (live.status.startedAt ?? live.at))}`}
        </small>
        <span role="status">
          <Badge tone={tone}>{verdict}</Badge>
        </span>
        <Button onClick={logOut}>Log out</Button>
      </header>
      <main class={trouble && 'stale'}>{live && <view.View live={live} />}</main>
      <footer class="trouble">
        <Notice error={trouble && `${trouble}; what you see may be out of date`} />
      </footer>
    </>
  );
}

const App = (): VNode => (useWindowValue('storage', session.token) === null ? <LoginPage /> : <Console />);

render(<App />, document.body);

// A view keeps its state in the address, as `#view?name=value`, so that reload, Back and a shared link show the same.
import { useWindowValue } from './hooks.js';

/** An empty value is the same as none. `q` is what the view is about: its patterns, key or sink. */
export type State = Record<string, string | undefined>;

export function linkTo(view: string, state: State): string {
  const query = String(new URLSearchParams(Object.entries(state).filter(([, value]) => value) as string[][]));
  return `#${view}${query && `?${query}`}`;
}

function parse(hash: string): { view: string; state: State } {
  const [, view = '', query] = /^#([^?]*)(.*)/.exec(hash) ?? [];
  return { view, state: Object.fromEntries(new URLSearchParams(query)) };
}

export const useAddress = (): ReturnType<typeof parse> =>
  parse(useWindowValue('hashchange', () => location.hash));

/** The present address, with some of its state changed. */
export function linkWith(changes: State): string {
  const { view, state } = parse(location.hash);
  return linkTo(view, { ...state, ...changes });
}

function change(method: 'pushState' | 'replaceState', changes: State): void {
  const link = linkWith(changes);
  if (link === location.hash) return;
  history[method](null, '', link);
  dispatchEvent(new Event('hashchange'));
}

/** Changes the view's state as a step that Back undoes. */
export const goTo = (changes: State): void => change('pushState', changes);

/** Changes the view's state in place, as for typing. */
export const amend = (changes: State): void => change('replaceState', changes);

// Works out once, for each key and set of retaining queues, whether its records are wanted and how they are shown.
// A spool that a trickle wrote names the same few in every frame.
import type { Route } from '../spool/frame.js';
import { retainedOf } from '../spool/retaining.js';
import type { Filter } from './filter.js';
import type { Edit } from './views.js';

/** What the records with one key and the same retaining queues have in common. */
export interface Label {
  key: string;
  queues: readonly string[];
  /** The same array for all that get the same edits. */
  view: readonly Edit[];
}

/** Null if the key's records are left out. */
export type LabelOf = (key: string) => Label | null;

const MAX_KEYS = 10_000;

/** `viewOf` is asked once for each set of queues that has a wanted key. Without a view, records are left out. */
export function labeller(
  searched: readonly string[],
  filter: Filter,
  viewOf: (queues: readonly string[]) => readonly Edit[] | undefined,
): (route: Route) => LabelOf {
  function labelsFor(queues: readonly string[]): LabelOf {
    const labels = new Map<string, Label | null>();
    let shown: { view: readonly Edit[] | undefined } | undefined;
    function newLabel(key: string): Label | null {
      if (!filter.wantsKey(key)) return null;
      shown ??= { view: viewOf(queues) };
      return shown.view ? { key, queues, view: shown.view } : null;
    }
    return (key) => {
      let label = labels.get(key);
      if (label === undefined) {
        if (labels.size === MAX_KEYS) labels.clear();
        label = newLabel(key);
        labels.set(key, label);
      }
      return label;
    };
  }

  const byQueues = new Map<string, LabelOf>();
  return (route) => {
    const queues = searched.filter((queue) => route.includes(retainedOf(queue)));
    const id = queues.join();
    if (!byQueues.has(id)) byQueues.set(id, labelsFor(queues));
    return byQueues.get(id) as LabelOf;
  };
}

// Takes out every value that `redact` would hide, given the same paths.
import { NO_SLOT, type Path, PathState, parsePath } from '../../json/paths.js';
import type { Container } from '../../json/tree.js';
import { nameIn } from './fields.js';
import type { Filler, StepType, Tree } from './step.js';

const MAX_NAMES = 2000;
const MAX_NAME_LENGTH = 200;

export const removeStep: StepType<readonly string[]> = {
  hides: true,
  reshape(paths) {
    const writes = paths.map((path) => parsePath(path) as Path['steps']);
    const top = PathState.of(writes.map((steps) => ({ steps, slot: 0, whole: true })));
    const entered = new Map<string, Map<string, PathState>>();
    let nameCount = 0;

    /** Records whose layouts never repeat still have most of their names in common. */
    function enter(state: PathState, name: string): PathState {
      const known = entered.get(state.inside)?.get(name);
      if (known || name.length > MAX_NAME_LENGTH) return known ?? state.enter(name);
      if (++nameCount % MAX_NAMES === 0) entered.clear();
      const inner = state.enter(name);
      entered.set(state.inside, (entered.get(state.inside) ?? new Map()).set(name, inner));
      return inner;
    }

    function removeIn(record: Tree, parent: Container<Filler>, state: PathState): void {
      parent.members = parent.members.filter(({ value }, index) => {
        const inner = enter(state, nameIn(parent, parent.isArray ? Math.min(index, state.alikeFrom) : index));
        if (inner.slot !== NO_SLOT) return false;
        const container = inner.inside !== '' && record.open(value, parent);
        if (container) removeIn(record, container, inner);
        return true;
      });
    }

    return { writes, apply: (record) => removeIn(record, record.root, top) };
  },
};

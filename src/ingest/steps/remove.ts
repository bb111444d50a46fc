// Takes out every value that `redact` would hide, given the same paths.
import { NO_SLOT, type Path, PathState, parsePath } from '../../json/paths.js';
import type { Container } from '../../json/tree.js';
import { nameIn } from './fields.js';
import type { Filler, StepType, Tree } from './step.js';

function removeIn(record: Tree, parent: Container<Filler>, state: PathState): void {
  parent.members = parent.members.filter(({ value }, index) => {
    const inner = state.enter(nameIn(parent, parent.isArray ? Math.min(index, state.alikeFrom) : index));
    if (inner.slot !== NO_SLOT) return false;
    const container = inner.inside !== '' && record.open(value, parent);
    if (container) removeIn(record, container, inner);
    return true;
  });
}

export const removeStep: StepType<readonly string[]> = {
  hides: true,
  reshape(paths) {
    const writes = paths.map((path) => parsePath(path) as Path['steps']);
    const top = PathState.of(writes.map((steps) => ({ steps, slot: 0, whole: true })));
    return { writes, apply: (record) => removeIn(record, record.root, top) };
  },
};

// Gives fields new names, one after another. A field keeps its place unless it moves to another object.
import { detach, findAll, homeOf, newField } from './fields.js';
import type { StepType, Tree } from './step.js';

export const renameStep: StepType<Readonly<Record<string, string>>> = {
  reveals: true,
  reshape: (names) => ({
    writes: Object.entries(names).flatMap((pair) => pair.map((name) => name.split('.'))),
    // `redact` must have seen a field under its old name.
    reads: Object.keys(names),
    apply(record) {
      for (const [from, to] of Object.entries(names)) if (from !== to) rename(record, from, to);
    },
  }),
};

export function rename(record: Tree, from: string, to: string): void {
  const sources = findAll(record, from);
  if (sources.length === 0) return;
  const orders = new Map(sources.map(({ parent }) => [parent, parent.members]));
  detach(sources);

  const targets = findAll(record, to);
  const target = targets.pop();
  if (target) {
    target.member.value = sources[sources.length - 1].member.value;
    detach(targets);
    return;
  }

  // A repeated field stays repeated, so that pino's own `level` is still the first of its name.
  const home = homeOf(record, to);
  const fields = sources.map(({ member }) => newField(home, member.value));
  const order = sources.every(({ parent }) => parent === home.parent) && orders.get(home.parent);
  if (!order) {
    home.parent.members = home.parent.members.concat(fields);
    return;
  }
  home.parent.members = order;
  sources.forEach(({ member }, index) => {
    const { name, quotedName, value } = fields[index];
    Object.assign(member, { name, quotedName, value });
  });
}

// Gives fields new names, one after another. A field keeps its place unless it moves to another object.
import { detach, findAll, homeOf, newField } from './fields.js';
import type { StepType, Tree } from './step.js';

export const renameStep: StepType<Readonly<Record<string, string>>> = {
  reveals: true,
  reshape(names) {
    const pairs = Object.entries(names).filter(([from, to]) => from !== to);
    return {
      writes: pairs.flatMap((pair) => pair.map((name) => name.split('.'))),
      // `redact` must have seen a field under its old name.
      reads: Object.keys(names),
      apply(record) {
        for (const [from, to] of pairs) rename(record, from, to);
      },
    };
  },
};

export function rename(record: Tree, from: string, to: string): void {
  const sources = findAll(record, from);
  if (sources.length === 0) return;
  const { parent, member: last } = sources[sources.length - 1];
  const order = parent.members;
  detach(sources);

  const targets = findAll(record, to);
  const target = targets.pop();
  if (target) {
    target.member.value = last.value;
    detach(targets);
    return;
  }

  // A repeated field stays repeated, so that pino's own `level` is still the first of its name.
  const home = homeOf(record, to);
  const fields = sources.map(({ member }) => newField(home, member.value));
  if (sources.some((source) => source.parent !== home.parent)) {
    home.parent.members = home.parent.members.concat(fields);
    return;
  }
  home.parent.members = order;
  sources.forEach(({ member }, index) => {
    const { name, quotedName, value } = fields[index];
    member.name = name;
    member.quotedName = quotedName;
    member.value = value;
  });
}

// Fields in a record's tree, by their dotted names. As in conditions, `a.b` is a flat name or a nested one,
// a number is an array's element, and of a repeated object only the last counts.
import { type Container, containerOf, type Member, memberOf, type Value } from '../../json/tree.js';
import type { Filler, Tree } from './step.js';

type Parent = Container<Filler>;

export interface Found {
  parent: Parent;
  member: Member<Filler>;
}

/** An object that can take a new field, and what is left of the field's dotted name there. */
export interface Home {
  parent: Parent;
  name: string;
}

export const nameIn = ({ isArray, members }: Parent, index: number): string =>
  isArray ? String(index) : members[index].name;

/** The containers in `parent` whose names begin `name`, each with the rest of it. */
function waysInto(tree: Tree, parent: Parent, name: string): Map<Member<Filler>, Home> {
  const last = new Map<string, Member<Filler>>();
  if (name.includes('.')) {
    parent.members.forEach((member, index) => {
      const start = nameIn(parent, index);
      if (name[start.length] === '.' && name.startsWith(start)) last.set(start, member);
    });
  }
  const ways = new Map<Member<Filler>, Home>();
  for (const [start, member] of last) {
    const inner = tree.open(member.value, parent);
    if (inner) ways.set(member, { parent: inner, name: name.slice(start.length + 1) });
  }
  return ways;
}

/** Every field of this name, in the order in which they stand. */
export function findAll(tree: Tree, name: string, parent = tree.root): Found[] {
  const ways = waysInto(tree, parent, name);
  return parent.members.flatMap((member, index) => {
    if (nameIn(parent, index) === name) return { parent, member };
    const way = ways.get(member);
    return way ? findAll(tree, way.name, way.parent) : [];
  });
}

/** The deepest object on the way to a field that the record lacks. */
export function homeOf(tree: Tree, name: string): Home {
  const search = (home: Home): Home | undefined =>
    [...waysInto(tree, home.parent, home.name).values()].map(search).findLast(Boolean) ??
    (home.parent.isArray ? undefined : home);
  return search({ parent: tree.root, name }) as Home;
}

/** Makes the objects that a dotted name leads through. If another kind of value is in the way, the name stays flat. */
export function newField({ parent, name }: Home, value: Value<Filler>): Member<Filler> {
  const [first, ...inner] = name.split('.');
  if (parent.members.some((member) => member.name === first)) return memberOf(name, value);
  return memberOf(
    first,
    inner.reduceRight((nested, word) => containerOf([memberOf(word, nested)]), value),
  );
}

export function detach(fields: readonly Found[]): void {
  const members = new Set(fields.map(({ member }) => member));
  for (const parent of new Set(fields.map((field) => field.parent)))
    parent.members = parent.members.filter((member) => !members.has(member));
}

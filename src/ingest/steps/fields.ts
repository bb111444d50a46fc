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

/** The container that `parent`'s member is, if its name begins `name` and no later member has the same. */
function wayInto(tree: Tree, parent: Parent, index: number, name: string): Home | undefined {
  const { members, isArray } = parent;
  const start = nameIn(parent, index);
  if (start.length >= name.length || name[start.length] !== '.' || !name.startsWith(start)) return undefined;
  for (let later = index + 1; !isArray && later < members.length; later++)
    if (members[later].name === start) return undefined;
  const inner = tree.open(members[index].value, parent);
  return inner && { parent: inner, name: name.slice(start.length + 1) };
}

/** Every field of this name, in the order in which they stand. */
export function findAll(tree: Tree, name: string, parent = tree.root, found: Found[] = []): Found[] {
  for (let index = 0; index < parent.members.length; index++) {
    if (nameIn(parent, index) === name) found.push({ parent, member: parent.members[index] });
    const way = wayInto(tree, parent, index, name);
    if (way) findAll(tree, way.name, way.parent, found);
  }
  return found;
}

/** The deepest object on the way to a field that the record lacks. */
export function homeOf(tree: Tree, name: string): Home {
  function search(home: Home): Home | undefined {
    for (let index = home.parent.members.length - 1; index >= 0; index--) {
      const way = wayInto(tree, home.parent, index, home.name);
      const deeper = way && search(way);
      if (deeper) return deeper;
    }
    return home.parent.isArray ? undefined : home;
  }
  const top = { parent: tree.root, name };
  return name.includes('.') ? (search(top) as Home) : top;
}

/** Makes the objects that a dotted name leads through. If another kind of value is in the way, the name stays flat. */
export function newField({ parent, name }: Home, value: Value<Filler>): Member<Filler> {
  if (!name.includes('.')) return memberOf(name, value);
  const [first, ...inner] = name.split('.');
  if (parent.members.some((member) => member.name === first)) return memberOf(name, value);
  return memberOf(
    first,
    inner.reduceRight((nested, word) => containerOf([memberOf(word, nested)]), value),
  );
}

/** In place where the record has the field, and else at the end of its home. Each place takes a new value. */
export function setField(tree: Tree, name: string, make: () => Value<Filler>): void {
  const found = findAll(tree, name);
  for (const { member } of found) member.value = make();
  if (found.length > 0) return;
  const home = homeOf(tree, name);
  home.parent.members.push(newField(home, make()));
}

export function detach(fields: readonly Found[]): void {
  if (fields.length === 1) {
    const [{ parent, member }] = fields;
    parent.members = parent.members.filter((each) => each !== member);
    return;
  }
  const members = new Set(fields.map(({ member }) => member));
  for (const parent of new Set(fields.map((field) => field.parent)))
    parent.members = parent.members.filter((member) => !members.has(member));
}

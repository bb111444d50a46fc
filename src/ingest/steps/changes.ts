// Writes only what a module changed in a record. Writing the object whole would round its 64-bit integers,
// drop its repeated fields, and respell its numbers and escapes.
import { type Container, memberOf, newValue, RecordTree } from '../../json/tree.js';
import { nameIn } from './fields.js';
import type { Pass } from './pass.js';
import { writePieces } from './plan.js';
import type { Filler, Tree } from './step.js';

type Fields = Record<string, unknown>;

/** `json` is the record as the module returned it. */
export function writeChanges(pass: Pass, index: number, json: string): void {
  const line = { start: pass.start(index), end: pass.end(index) };
  try {
    const record: Tree = new RecordTree(pass.bytes, line, pass.values.view);
    change(
      record,
      record.root,
      JSON.parse(pass.bytes.toString('utf8', line.start, line.end)),
      JSON.parse(json),
    );
    writePieces(record.pieces(), pass.editor, pass.values);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    pass.fail(index, error.message);
  }
}

const isContainer = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

function change(record: Tree, parent: Container<Filler>, before: Fields, after: Fields): void {
  // Of a repeated name, the module saw the last.
  const seen = new Map(parent.members.map((member, index) => [nameIn(parent, index), member]));
  parent.members = parent.members.filter((_, index) => Object.hasOwn(after, nameIn(parent, index)));
  for (const name of Object.keys(after)) {
    const [member, was, now] = [seen.get(name), before[name], after[name]];
    if (member && was === now) continue;
    const json = JSON.stringify(now);
    if (!member) parent.members.push(memberOf(parent.isArray ? undefined : name, newValue(json)));
    else if (json === JSON.stringify(was)) continue;
    else if (isContainer(was) && isContainer(now) && Array.isArray(was) === Array.isArray(now))
      change(record, record.open(member.value, parent) as Container<Filler>, was, now);
    else {
      member.value = newValue(json);
      if (!parent.isArray)
        parent.members = parent.members.filter((each) => each === member || each.name !== name);
    }
  }
}

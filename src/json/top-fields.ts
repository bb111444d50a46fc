import { ANY, type Path } from './paths.js';
import { Scanner } from './scanner.js';

type Visitor = (name: string, start: number, end: number) => void;

export const TOP_FIELDS: readonly Path[] = [{ steps: [ANY], slot: 0, whole: true }];

const scanner = new Scanner(TOP_FIELDS, { takeHits });
let visitor: Visitor;

function takeHits(): void {
  for (let index = 0; index < scanner.hitCount; index++) {
    const { name, start, end } = scanner.hits[index];
    visitor(name, start, end);
  }
}

/** Visits the top-level fields of the record at `at`, in order. `visit` must not start another such walk. */
export function forEachField(bytes: Buffer, at: number, visit: Visitor): void {
  visitor = visit;
  scanner.scan(bytes, at);
  takeHits();
}

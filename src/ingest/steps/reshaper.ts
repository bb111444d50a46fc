// Applies neighbouring reshapes in one copy. Their result is worked out on the first record of each layout, for
// each choice of steps that the conditions make, and then replayed as a plan.
import type { Layout } from '../../json/layouts.js';
import { viewOf } from '../../json/tokens.js';
import { RecordTree } from '../../json/tree.js';
import { DROPPED, type Pass } from './pass.js';
import { follow, type Plan, planOf, writePieces } from './plan.js';
import type { Reshape, Tree } from './step.js';

const MAX_PLANS = 8192;

export class Reshaper {
  /** By layout, then by the steps that act. */
  readonly #plans = new Map<Layout, Map<number, Plan>>();
  #planCount = 0;

  /** `reshapes` has an entry for each step of the pass. One that only drops has none. */
  constructor(private readonly reshapes: readonly (Reshape | undefined)[]) {}

  apply(pass: Pass): void {
    const { editor, acting, values } = pass;
    const { count, ends } = pass.records;
    const { layouts, anchors } = pass.table;
    const view = viewOf(pass.bytes);
    const newEnds = new Uint32Array(count);
    const last: { layout?: Layout; steps: number; plan?: Plan } = { steps: 0 };
    for (let index = 0, firstAnchor = 0; index < count; index++) {
      const layout = layouts[index];
      const steps = acting[index];
      values.index = index;
      if (steps === DROPPED) pass.drop(index);
      else if (steps > 0) {
        let plan = layout === last.layout && steps === last.steps ? last.plan : undefined;
        if (plan === undefined && layout !== undefined) {
          plan = this.#plans.get(layout)?.get(steps);
          last.layout = layout;
          last.steps = steps;
          last.plan = plan;
        }
        if (plan !== undefined) follow(plan, anchors, firstAnchor, editor, values);
        else this.#workOut(pass, view, layout, anchors.subarray(firstAnchor));
      }
      newEnds[index] = editor.shifted(ends[index]);
      if (layout !== undefined) firstAnchor += layout.prefixCount;
    }
    pass.newEnds = newEnds;
  }

  /** Edits the record at which the pass's values stand, and keeps the plan if it holds for the whole layout. */
  #workOut(pass: Pass, view: DataView, layout: Layout | undefined, anchorsOn: Int32Array): void {
    const { index } = pass.values;
    const steps = pass.acting[index];
    const edited = this.#edit(pass, view, steps);
    if (!edited) return;
    const pieces = edited.pieces();
    writePieces(pieces, pass.editor, pass.values);
    if (layout === undefined || pass.acting[index] !== steps) return;

    const anchors = anchorsOn.subarray(0, layout.prefixCount);
    // A container that ends where a prefix starts is one value to the layout, which knows nothing of its inside.
    if (edited.opened.some(({ end }) => anchors.includes(end))) return;
    if (++this.#planCount > MAX_PLANS) {
      this.#plans.clear();
      this.#planCount = 1;
    }
    const plans = this.#plans.get(layout) ?? new Map<number, Plan>();
    this.#plans.set(layout, plans.set(steps, planOf(pieces, anchors)));
  }

  /** A step that fails is taken out of those that act on the record, and the rest start again. */
  #edit(pass: Pass, view: DataView, steps: number): Tree | undefined {
    const { index } = pass.values;
    let step = 31 - Math.clz32(steps & -steps);
    try {
      const tree: Tree = new RecordTree(pass.bytes, { start: pass.start(index), end: pass.end(index) }, view);
      for (; step < this.reshapes.length; step++) if (steps & (1 << step)) this.reshapes[step]?.apply(tree);
      return tree;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      pass.fail(index, error.message, step);
      pass.acting[index] &= ~(1 << step);
      return pass.acting[index] === 0 ? undefined : this.#edit(pass, view, pass.acting[index]);
    }
  }
}

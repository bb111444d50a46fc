// The layout of each record in a batch, and where its prefixes stand.
import type { Layout } from '../../json/layouts.js';
import type { Scanner } from '../../json/scanner.js';

export class LayoutTable {
  /** Undefined for a record that was the first of its layout, or whose layout could not be learnt. */
  readonly layouts: (Layout | undefined)[] = [];
  /** The anchors of all the records, one record after another. */
  anchors = new Int32Array(0);
  #length = 0;

  /** Notes the record that was last scanned. Record 0 starts a new batch. */
  note(index: number, { layout, prefixStarts }: Scanner): void {
    if (index === 0) this.#length = 0;
    this.layouts[index] = layout;
    if (layout === undefined) return;
    const from = this.#length;
    const count = layout.prefixCount;
    if (from + count > this.anchors.length) {
      const larger = new Int32Array(2 * (from + count));
      larger.set(this.anchors);
      this.anchors = larger;
    }
    const { anchors } = this;
    for (let prefix = 0; prefix < count; prefix++) anchors[from + prefix] = prefixStarts[prefix];
    this.#length = from + count;
  }
}

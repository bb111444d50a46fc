// What some steps do to one record, as splices. Where each splice stands is told as a distance from one of the
// record's anchors, the starts of its layout's prefixes, so that the plan serves every record of that layout.
import type { FieldValues } from '../../conditions/field-values.js';
import { Literal } from '../../json/byte-writer.js';
import type { Editor } from '../../json/editor.js';
import type { Span } from '../../json/tokens.js';
import { isSpan, type Piece } from '../../json/tree.js';
import type { Filler } from './step.js';

/** Copying stops at one place, the new text is written, and copying goes on from another, which may be earlier. */
export interface Splice {
  stopAnchor: number;
  stop: number;
  text: Literal | undefined;
  filler: Filler | undefined;
  resumeAnchor: number;
  resume: number;
}

export type Plan = readonly Splice[];

/** `pieces` start and end with runs of the record's bytes. `anchors` are in order, and none is after a splice's place. */
export function planOf(pieces: readonly Piece<Filler>[], anchors: ArrayLike<number>): Plan {
  const anchorOf = (offset: number): number => {
    let anchor = anchors.length - 1;
    while (anchors[anchor] > offset) anchor--;
    return anchor;
  };
  const plan: Splice[] = [];
  let stop = (pieces[0] as Span).end;
  for (let index = 1; index < pieces.length; ) {
    const text = typeof pieces[index] === 'string' ? new Literal(pieces[index++] as string) : undefined;
    const next = pieces[index++] as Exclude<Piece<Filler>, string>;
    const resume = isSpan(next) ? next.start : stop;
    const [stopAnchor, resumeAnchor] = [anchorOf(stop), anchorOf(resume)];
    plan.push({
      stopAnchor,
      stop: stop - anchors[stopAnchor],
      text,
      filler: isSpan(next) ? undefined : next.blank,
      resumeAnchor,
      resume: resume - anchors[resumeAnchor],
    });
    if (isSpan(next)) stop = next.end;
  }
  return plan;
}

/** The record's anchors start at `first`. */
export function follow(
  plan: Plan,
  anchors: Int32Array,
  first: number,
  editor: Editor,
  values: FieldValues,
): void {
  for (let index = 0; index < plan.length; index++) {
    const { stopAnchor, stop, text, filler, resumeAnchor, resume } = plan[index];
    const output = editor.replace(anchors[first + stopAnchor] + stop, anchors[first + resumeAnchor] + resume);
    if (text !== undefined) output.literal(text);
    if (filler !== undefined) filler(output, values);
  }
}

/** For a record that has no plan. */
export function writePieces(pieces: readonly Piece<Filler>[], editor: Editor, values: FieldValues): void {
  let stop: number | undefined;
  for (const piece of pieces) {
    if (isSpan(piece)) {
      if (stop !== undefined) editor.replace(stop, piece.start);
      stop = piece.end;
    } else if (typeof piece === 'string') editor.replace(stop as number, stop as number).text(piece);
    else piece.blank(editor.replace(stop as number, stop as number), values);
  }
}

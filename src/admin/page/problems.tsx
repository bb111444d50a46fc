// The banner of problems. The daemon makes the list, worst first.
import type { VNode } from 'preact';
import type { Problem } from '../../pipeline/problems.js';
import type { Tone } from './parts.js';

const SHOWN = 3;

export const toneOf = ({ severity }: Problem): Tone => (severity === 'error' ? 'bad' : 'warn');

export function Problems({ problems }: { problems: Problem[] }): VNode {
  const rows = problems.map((problem) => (
    <p key={problem.title} class={`notice ${toneOf(problem)}`}>
      <strong>{problem.title}</strong>{' '}
      {problem.detail.split('\n').map((line, index) => [index > 0 && <br />, line])}
    </p>
  ));
  return (
    <div class="problems">
      {rows.slice(0, SHOWN)}
      {rows.length > SHOWN && (
        <details>
          <summary>{rows.length - SHOWN} more</summary>
          {rows.slice(SHOWN)}
        </details>
      )}
    </div>
  );
}

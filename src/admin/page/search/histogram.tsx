// Matches over time, stacked by level. Dragging across bars, or choosing them with the keys, narrows the range.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Bar } from '../../protocol.js';
import { exact, short, timeIn } from '../format.js';

/** From the bottom of a bar, where small counts are easiest to compare. Other levels follow. */
const LEVELS = ['fatal', 'error', 'warn', 'info', 'debug', 'trace'];
const TICKS = [0, 0.25, 0.5, 0.75, 1];

/** Two indexes of bars: where a selection began, and where the pointer or the keys are. */
type Selection = { anchor: number; at: number };

const rankOf = (level: string): number => (LEVELS.includes(level) ? LEVELS.indexOf(level) : LEVELS.length);
const classOf = (level: string): string => `level-${LEVELS[rankOf(level)] ?? 'other'}`;
const totalOf = ({ counts }: Bar): number => counts.reduce((sum, [, count]) => sum + count, 0);

/** The one bar that stands for these, with its levels in order. */
function joined(bars: Bar[]): Bar {
  const counts = new Map<string, number>();
  for (const [level, count] of bars.flatMap((bar) => bar.counts))
    counts.set(level, (counts.get(level) ?? 0) + count);
  return {
    since: bars[0].since,
    until: bars[bars.length - 1].until,
    counts: [...counts].sort(([a], [b]) => rankOf(a) - rankOf(b) || a.localeCompare(b)),
  };
}

export function Histogram({ bars, onNarrow }: { bars: Bar[]; onNarrow(range: Bar): void }): VNode {
  const [selection, select] = useState<Selection>();
  const [dragging, setDragging] = useState(false);
  const last = bars.length - 1;
  const within = (index: number): number => Math.max(0, Math.min(last, index));
  const { anchor, at } = selection ?? { anchor: 0, at: last };
  const [from, to] = [within(Math.min(anchor, at)), within(Math.max(anchor, at))];
  const [whole, chosen] = [joined(bars), joined(bars.slice(from, to + 1))];
  const highest = Math.max(1, ...bars.map(totalOf));
  const time = timeIn(whole.until - whole.since);
  const span = `${time(chosen.since)} – ${time(chosen.until)}`;

  const moveTo = (index: number, extend: boolean): void =>
    select({ anchor: extend && selection ? anchor : within(index), at: within(index) });

  function clear(): void {
    select(undefined);
    setDragging(false);
  }

  function narrow(): void {
    clear();
    onNarrow(chosen);
  }

  function point(event: PointerEvent): void {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    moveTo(Math.floor(((event.clientX - left) / width) * bars.length), dragging);
  }

  function grab(event: PointerEvent): void {
    if (event.button !== 0) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    point(event);
    setDragging(true);
  }

  function press(event: KeyboardEvent): void {
    // With these the arrows are the browser's Back and Forward.
    if (event.altKey || event.metaKey) return;
    const target = { ArrowLeft: selection ? at - 1 : last, ArrowRight: at + 1, Home: 0, End: last }[
      event.key
    ];
    if (target !== undefined) moveTo(target, event.shiftKey);
    else if (event.key === 'Enter' && selection) narrow();
    else if (event.key === 'Escape') clear();
    else return;
    event.preventDefault();
  }

  return (
    <figure class="histogram">
      <small class="scale">{short(highest)}</small>
      <div
        class="bars"
        role="slider"
        tabIndex={0}
        aria-label="Matches over time"
        aria-describedby="histogram-keys"
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={within(at)}
        aria-valuetext={`${span}: ${exact(totalOf(chosen))}`}
        onPointerDown={grab}
        onPointerMove={point}
        onPointerUp={() => dragging && narrow()}
        onPointerLeave={clear}
        onKeyDown={press}
        onBlur={clear}
      >
        {bars.map((bar, index) => (
          <div key={bar.since} class={selection && index >= from && index <= to ? 'chosen' : undefined}>
            {joined([bar]).counts.map(([level, count]) => (
              <i key={level} class={classOf(level)} style={{ height: `${(100 * count) / highest}%` }} />
            ))}
          </div>
        ))}
      </div>
      <div class="ticks" aria-hidden="true">
        {TICKS.map((share) => (
          <small key={share}>{time(whole.since + share * (whole.until - whole.since))}</small>
        ))}
      </div>
      <small class="usage">
        <span>Drag across bars to narrow the range</span>
        <span id="histogram-keys">← → move, Shift selects, Enter narrows</span>
      </small>
      <figcaption>
        <span class="span">{span}</span>
        {chosen.counts.map(([level, count]) => (
          <span key={level} class={classOf(level)}>
            <i class="swatch" /> {level || 'no level'} <b>{exact(count)}</b>
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

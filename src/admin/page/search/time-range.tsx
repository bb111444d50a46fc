// The choice of a time range: a preset, which moves with the clock, or two exact times.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** As `--since` and `--until` write them. */
export type TimeRange = {
  since?: string;
  until?: string;
};

const EXACT = 'exact';
const PRESETS = new Map([
  ['', 'All that is retained'],
  ['5m', 'Last 5 minutes'],
  ['15m', 'Last 15 minutes'],
  ['1h', 'Last hour'],
  ['6h', 'Last 6 hours'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
]);

export const exactRange = ({ since, until }: { since: number; until: number }): TimeRange => ({
  since: new Date(since).toISOString(),
  until: new Date(until).toISOString(),
});

/** As a field of type `datetime-local` takes it: in the browser's zone, which it does not name. */
function asLocal(text = ''): string {
  const time = new Date(text);
  if (Number.isNaN(time.getTime())) return '';
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toISOString().replace(/((:00)?\.000)?Z$/, '');
}

/** What the user types is never written back, since that would upset a time that is half typed. */
function TimeField({
  label,
  time,
  onChange,
}: {
  label: string;
  time?: string;
  onChange(time?: string): void;
}): VNode {
  const input = useRef<HTMLInputElement>(null);
  const typed = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    const value = asLocal(time);
    if (time !== typed.current)
      Object.assign(input.current ?? {}, { value, step: value.includes('.') ? 0.001 : 1 });
    typed.current = time;
  }, [time]);
  function change({ value, validity }: HTMLInputElement): void {
    if (validity.badInput) return;
    typed.current = value ? new Date(value).toISOString() : undefined;
    onChange(typed.current);
  }
  return (
    <label class="time">
      {label}
      <input
        ref={input}
        type="datetime-local"
        max="9999-12-31T23:59"
        onInput={(event) => change(event.currentTarget)}
      />
    </label>
  );
}

interface Props {
  range: TimeRange;
  /** Where exact times start from. */
  shown: { since: number; until: number };
  onPreset(range: TimeRange): void;
  onEdit(range: TimeRange): void;
}

export function TimeRangeFields({ range: { since, until }, shown, onPreset, onEdit }: Props): VNode {
  const isExact = until !== undefined || /^\d{4}-/.test(since ?? '');
  const chosen = isExact ? EXACT : (since ?? '');
  const choose = (choice: string): void =>
    choice === EXACT ? onEdit(exactRange(shown)) : onPreset({ since: choice, until: undefined });
  return (
    <>
      <label class="range">
        Time
        <select value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
          {[...PRESETS].map(([value, title]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
          {!isExact && !PRESETS.has(chosen) && <option value={chosen}>Since {chosen}</option>}
          <option value={EXACT}>Exact times</option>
        </select>
      </label>
      {isExact && <TimeField label="From" time={since} onChange={(time) => onEdit({ since: time })} />}
      {isExact && <TimeField label="Until" time={until} onChange={(time) => onEdit({ until: time })} />}
    </>
  );
}

// The one list of what is wrong, behind the console, `status`, /healthz, /metrics and the alert rules.
// It is made anew from the present state each time, so a problem goes when its cause does.
import type { Incident } from '../support/incident.js';
import { formatCount, formatSize } from '../support/units.js';
import type { Figures, SinkStatus, SourceStatus } from './figures.js';

const SPOOL_FILLING_SHARE = 0.8;
/** Nothing mends a gap, so it is a problem only for this long. */
const GAP_SHOWN_MS = 60 * 60_000;

export type Health = 'ok' | 'degraded' | 'unhealthy';

export interface Problem {
  kind: ProblemKind;
  /** An error makes /healthz `degraded` or `unhealthy`. */
  severity: 'error' | 'warning';
  /** The name of the source or sink, or null for the pipeline as a whole. */
  subject: string | null;
  title: string;
  /** The cause. It may quote a path or an address, so it is not for those who have not logged in. */
  detail: string;
}

/** What only a running pipeline knows. */
export interface Incidents {
  pipeline: { discarded?: Incident['ongoing']; inboxOverflow?: Incident };
  ofSource(name: string): { stepFailures?: Incident; losses?: Incident };
  ofSink(id: string): { stepFailures?: Incident; drops?: Incident[] };
}

interface Check<Subject> {
  /** What it makes of /healthz. By default nothing. */
  health?: Exclude<Health, 'ok'>;
  title(name: string): string;
  /** The detail, if the subject has this problem. */
  find(subject: Subject, name: string): string | false | null | undefined;
}

const records = (count: number): string => formatCount(count, 'record');

function describe(ongoing: Incident['ongoing'], noun = 'record'): string | undefined {
  return ongoing && [formatCount(ongoing.count, noun), ongoing.cause].filter(Boolean).join('; ');
}

const PIPELINE_CHECKS = {
  spoolFull: { health: 'unhealthy', title: () => 'Input is paused', find: ({ spool }) => spool.fullReason },
  spoolDamaged: {
    health: 'unhealthy',
    title: () => 'The spool is damaged',
    find: ({ spool: { damaged, dir } }) =>
      damaged > 0 && `${formatCount(damaged, 'piece')} set aside in ${dir}/damaged`,
  },
  reloadFailed: {
    health: 'degraded',
    title: () => 'The reload failed',
    find: ({ reloadError }) => reloadError,
  },
  spoolFilling: {
    title: () => 'The spool is nearly full',
    find: ({ spool: { full, bytes, retainedBytes, maxSize } }) =>
      !full &&
      bytes - retainedBytes > maxSize * SPOOL_FILLING_SHARE &&
      `input pauses at ${formatSize(maxSize)}`,
  },
  discarding: { title: () => 'Records are discarded', find: ({ discarded }) => describe(discarded) },
  inboxOverflowing: {
    title: () => "Apps' inboxes overflow",
    find: ({ inboxOverflow }) => describe(inboxOverflow?.ongoing),
  },
} satisfies Record<string, Check<Figures & Incidents['pipeline']>>;

const SOURCE_CHECKS = {
  sourceFailing: {
    health: 'degraded',
    title: (name) => `Source ${name} is failing`,
    find: ({ error }) => error,
  },
  sourceDropping: {
    title: (name) => `Source ${name} is dropping input`,
    find: ({ losses }) => describe(losses?.ongoing),
  },
  sourceGap: {
    title: (name) => `Lines may be missing from ${name}`,
    find: ({ gaps, lastGap, lastGapAt }) =>
      Date.now() - (lastGapAt ?? 0) < GAP_SHOWN_MS &&
      `${formatCount(gaps, 'possible gap')}; the last: ${lastGap}`,
  },
  sourceStepsFailing: {
    title: (name) => `Steps fail on records of ${name}`,
    find: ({ stepFailures }) => describe(stepFailures?.ongoing, 'failure'),
  },
  sourceDeadLetters: {
    title: (name) => `Source ${name} has dead letters`,
    find: ({ dead }, name) => dead > 0 && `${records(dead)}; "topiclog dead list source:${name}" says why`,
  },
} satisfies Record<string, Check<SourceStatus & ReturnType<Incidents['ofSource']>>>;

function describePause({ backlog, droppedBy: { ttl, overflow } }: SinkStatus): string {
  return [
    `${formatCount(backlog)} waiting`,
    ttl && `${formatCount(ttl)} dropped in all past its ttl`,
    overflow && `${formatCount(overflow)} dropped in all past its maxSize`,
  ]
    .filter(Boolean)
    .join('; ');
}

const SINK_CHECKS = {
  sinkFailing: {
    health: 'degraded',
    title: (id) => `${id} is failing`,
    find: ({ state, lastError }) => state === 'failing' && (lastError ?? 'it is being tried again'),
  },
  sinkPaused: { title: (id) => `${id} is paused`, find: (sink) => sink.paused && describePause(sink) },
  sinkDropping: {
    title: (id) => `${id} is dropping records`,
    find: ({ drops }) => drops?.flatMap(({ ongoing }) => describe(ongoing) ?? []).join('; '),
  },
  sinkStepsFailing: {
    title: (id) => `Steps fail on records for ${id}`,
    find: ({ stepFailures }) => describe(stepFailures?.ongoing, 'failure'),
  },
  sinkEnded: {
    title: (id) => `${id} has ended`,
    find: ({ state }) => state === 'ended' && 'the reader of its output has left',
  },
  sinkRemoved: {
    title: (id) => `${id} has left the config`,
    find: ({ state, backlog }) =>
      state === 'removed' && backlog > 0 && `it is owed ${records(backlog)}; see "topiclog backlog --help"`,
  },
  sinkDeadLetters: {
    title: (id) => `${id} has dead letters`,
    find: ({ dead }, id) => dead > 0 && `${records(dead)}; "topiclog dead list ${id}" says why`,
  },
} satisfies Record<string, Check<SinkStatus & ReturnType<Incidents['ofSink']>>>;

export type ProblemKind = keyof (typeof PIPELINE_CHECKS & typeof SOURCE_CHECKS & typeof SINK_CHECKS);

/** The kinds of problem that each kind of subject can have. */
export const PROBLEM_KINDS = {
  pipeline: Object.keys(PIPELINE_CHECKS),
  source: Object.keys(SOURCE_CHECKS),
  sink: Object.keys(SINK_CHECKS),
};

function apply<Subject>(checks: Record<string, Check<Subject>>, state: Subject, name?: string): Problem[] {
  const problems: Problem[] = [];
  for (const [kind, { health, title, find }] of Object.entries(checks)) {
    const detail = find(state, name ?? '');
    if (!detail) continue;
    const severity = health ? 'error' : 'warning';
    problems.push({
      kind: kind as ProblemKind,
      severity,
      subject: name ?? null,
      title: title(name ?? ''),
      detail,
    });
  }
  return problems;
}

/** Errors come first. */
export function findProblems(figures: Figures, incidents?: Incidents): Problem[] {
  return [
    ...apply(PIPELINE_CHECKS, { ...figures, ...incidents?.pipeline }),
    ...Object.entries(figures.sources).flatMap(([name, source]) =>
      apply(SOURCE_CHECKS, { ...source, ...incidents?.ofSource(name) }, name),
    ),
    ...Object.entries(figures.sinks).flatMap(([id, sink]) =>
      apply(SINK_CHECKS, { ...sink, ...incidents?.ofSink(id) }, id),
    ),
  ].sort((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'));
}

export function healthOf(problems: readonly Problem[]): Health {
  const checks: Record<ProblemKind, Check<never>> = { ...PIPELINE_CHECKS, ...SOURCE_CHECKS, ...SINK_CHECKS };
  const found = problems.map(({ kind }) => checks[kind].health);
  return (['unhealthy', 'degraded'] as const).find((health) => found.includes(health)) ?? 'ok';
}

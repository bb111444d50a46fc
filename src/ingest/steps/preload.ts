// Loads the modules of steps ahead of their first record, so that a broken one stops a start or a reload.
import { formatPath, type Path } from '../../support/data.js';
import { describeError } from '../../support/text.js';
import { loadModule } from './module.js';
import type { StepOptions } from './options.js';

interface Owner {
  steps?: readonly StepOptions[];
}

/** The parts of a config to look at. */
export interface StepOwners extends Owner {
  baseDir: string;
  sources?: Readonly<Record<string, Owner>>;
  queues?: Readonly<Record<string, Owner>>;
}

/** Every step, and where it stands. */
export function stepsIn(config: StepOwners): { path: Path; step: StepOptions }[] {
  const of = ({ steps = [] }: Owner, ...owner: string[]) =>
    steps.map((step, index) => ({ path: [...owner, 'steps', index], step }));
  const named = (kind: 'sources' | 'queues') =>
    Object.entries(config[kind] ?? {}).flatMap(([name, owner]) => of(owner, kind, name));
  return [...named('sources'), ...of(config), ...named('queues')];
}

export function* brokenModules(config: StepOwners): Generator<{ path: Path; message: string }> {
  for (const { path, step } of stepsIn(config)) {
    try {
      if (step.module !== undefined) loadModule(step.module, config.baseDir);
    } catch (error) {
      yield { path: [...path, 'module'], message: describeError(error) };
    }
  }
}

export function loadModules(config: StepOwners): void {
  const [broken] = brokenModules(config);
  if (broken) throw new Error(`${formatPath(broken.path)}: ${broken.message}`);
}

// The outlets of one destination, and whose turn it is. Consumers join and leave it while delivery runs.
import type { DeliveryMode } from './options.js';
import type { Outlet } from './outlet.js';
import type { Settlement } from './settlement.js';

export class OutletGroup {
  /** In the order of their sinks in the config. */
  readonly outlets: Outlet[] = [];
  /** One for each outlet, in the same order. */
  readonly settlements: Settlement[] = [];
  #turn = 0;

  constructor(
    private readonly mode: DeliveryMode,
    private readonly sinks: readonly string[],
  ) {}

  /** As the sinks of a shared queue do, and the consumers of one sink. */
  get takesTurns(): boolean {
    return this.mode === 'shared' || (this.mode === 'each' && this.outlets.length > 1);
  }

  add(settlement: Settlement): void {
    const rank = ({ id }: Outlet): number => this.sinks.indexOf(id);
    const at = this.outlets.findLastIndex((other) => rank(other) <= rank(settlement.outlet)) + 1;
    this.outlets.splice(at, 0, settlement.outlet);
    this.settlements.splice(at, 0, settlement);
  }

  remove(outlet: Outlet): void {
    const at = this.outlets.indexOf(outlet);
    this.outlets.splice(at, 1);
    this.settlements.splice(at, 1);
  }

  /** The outlet that tells how a sink is doing: among its consumers, a failing one if there is any. */
  outletOf(sink: string): Outlet | undefined {
    const outlets = this.outlets.filter(({ id, detached }) => id === sink && !detached);
    return outlets.find(({ failures }) => failures > 0) ?? outlets.at(0);
  }

  hasAlternative(outlet: Outlet): boolean {
    return this.outlets.some((other) => other !== outlet && other.healthy);
  }

  /** The one that gets the next batch, if it can take one now. */
  next(now: number): Settlement | undefined {
    const all = this.settlements;
    const ready = ({ outlet, detector }: Settlement): boolean => outlet.hasRoom(now) && !detector.blocks;
    if (this.takesTurns) return [...all.slice(this.#turn), ...all.slice(0, this.#turn)].find(ready);
    // A failing sink is passed over during its backoff. A healthy one is waited for.
    const first = all.find((each) => ready(each) || each.outlet.healthy);
    return first && ready(first) ? first : undefined;
  }

  tookTurn(outlet: Outlet): void {
    this.#turn = this.outlets.indexOf(outlet) + 1;
  }
}

// One option's state as named entries, which the spool keeps as it does a source's checkpoints.
// docs/spool.md lists the entries.

export type Entries = ReadonlyMap<string, unknown>;

export class Store {
  readonly #names: Set<string>;
  #changes: Record<string, unknown> | undefined;

  constructor(stored?: Entries) {
    this.#names = new Set(stored?.keys());
  }

  /** The value is not to be changed afterwards. */
  set(name: string, value: unknown): void {
    this.#names.add(name);
    this.#changes ??= {};
    this.#changes[name] = value;
  }

  /** Tells whether there was such an entry. */
  delete(name: string): boolean {
    if (!this.#names.delete(name)) return false;
    this.#changes ??= {};
    this.#changes[name] = null;
    return true;
  }

  clear(): void {
    for (const name of this.#names) this.delete(name);
  }

  /** What has changed since the last call, with null for an entry that was deleted. */
  takeChanges(): Record<string, unknown> | undefined {
    const changes = this.#changes;
    this.#changes = undefined;
    return changes;
  }
}

/** What every part of an option's state is made with. */
export interface Context {
  /** Absent in an app, which counts in memory alone. */
  store: Store | undefined;
  /** What an earlier run left. */
  stored: Entries;
  /** Says once that a limit has been passed. */
  warn(what: string): void;
}

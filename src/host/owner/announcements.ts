// Binds a subscription from the moment of its call. Its request takes milliseconds to reach the owner, in which a
// logger's record could overtake it. So the subscriber first leaves a file, and the owner looks for such files
// before it takes records from an inbox.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Pipeline } from '../../pipeline/pipeline.js';
import type { Subscription } from '../../pipeline/subscription.js';
import type { SourceContext } from '../../sources/source.js';
import { isOwnable } from '../../spool/folder.js';
import { namesIn } from '../../spool/inbox/files.js';
import { PRIVATE_FOLDER } from '../../spool/segment-files.js';

/** How long records are held for a subscriber that has not connected. */
const CLAIM_MS = 60_000;

type Announced = [patterns: readonly string[], maxBytes: number];

const folderOf = (dir: string): string => join(dir, 'subscribers');

/** Gives the name under which the subscription is claimed, or undefined if the file cannot be written. */
export function announce(dir: string, ...announced: Announced): string | undefined {
  if (!isOwnable(dir)) return undefined;
  const name = randomUUID();
  try {
    mkdirSync(folderOf(dir), { recursive: true, mode: PRIVATE_FOLDER });
    writeFileSync(join(folderOf(dir), name), JSON.stringify(announced));
    return name;
  } catch {
    return undefined;
  }
}

export const withdraw = (dir: string, name: string): void =>
  rmSync(join(folderOf(dir), name), { force: true });

/** The owner's side. It keeps no process alive. */
export class Announcements {
  readonly #unclaimed = new Map<string, Subscription>();

  constructor(
    private readonly dir: string,
    private readonly pipeline: Pipeline,
  ) {}

  /** The same context, but it binds what was announced before it accepts anything. */
  watching(context: SourceContext): SourceContext {
    const accept: SourceContext['accept'] = (...input) => {
      this.#bindAll();
      return context.accept(...input);
    };
    // A copy would freeze the values of its getters.
    return Object.assign(Object.create(context), { accept });
  }

  #bindAll(): void {
    if (!existsSync(folderOf(this.dir))) return;
    for (const name of namesIn(folderOf(this.dir))) {
      try {
        const announced: Announced = JSON.parse(readFileSync(join(folderOf(this.dir), name), 'utf8'));
        withdraw(this.dir, name);
        this.#unclaimed.set(name, this.pipeline.subscribe(...announced));
        setTimeout(() => this.claim(name)?.close(), CLAIM_MS).unref();
      } catch {
        // It is withdrawn, or is still being written, so that its call has not returned.
      }
    }
  }

  /** The subscription, if it is bound already. */
  claim(name: string): Subscription | undefined {
    this.#bindAll();
    const subscription = this.#unclaimed.get(name);
    this.#unclaimed.delete(name);
    return subscription;
  }
}

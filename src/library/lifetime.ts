// Exit hooks for the pipelines that an app has not closed. They share one pair of listeners, as Node warns past ten.

interface ExitHooks {
  /** The app has run out of work, though it may yet find more. */
  beforeExit(): void;
  /** The app is exiting, and only synchronous work can be done. */
  exit(): void;
}

const registered = new Set<ExitHooks>();

function beforeExit(): void {
  for (const hooks of registered) hooks.beforeExit();
}

function exit(): void {
  for (const hooks of registered) hooks.exit();
}

/** Returns a function that removes them. */
export function addExitHooks(hooks: ExitHooks): () => void {
  // `exit` goes first: a logger's exit handler would otherwise wait for a pipeline that runs no more.
  if (registered.size === 0) process.on('beforeExit', beforeExit).prependListener('exit', exit);
  registered.add(hooks);
  return () => {
    registered.delete(hooks);
    if (registered.size === 0) process.off('beforeExit', beforeExit).off('exit', exit);
  };
}

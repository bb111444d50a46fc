// What the browser keeps for a login: its token, for all tabs, and the record pasted in this tab's tester.
import { MiB } from '../../support/units.js';

/** Storage is shared by all paths of an origin, and a proxy may serve several consoles. */
const TOKEN = `topiclog ${location.pathname}`;
const ENDING = `${TOKEN} ending`;
const PASTED = `${TOKEN} pasted`;

/** Tells this tab as the browser tells the others. */
const announce = (): void => void dispatchEvent(new Event('storage'));

export const session = {
  token: (): string | null => localStorage.getItem(TOKEN),
  /** Why the last session ended, unless the user logged out. */
  ending: (): string | undefined => localStorage.getItem(ENDING) || undefined,
  start(token: string): void {
    localStorage.setItem(TOKEN, token);
    announce();
  },
  end(reason = ''): void {
    localStorage.setItem(ENDING, reason);
    localStorage.removeItem(TOKEN);
    announce();
  },
};

/** It may hold secrets, so it stays out of the address. */
export const pasted = {
  get: (): string => sessionStorage.getItem(PASTED) ?? '',
  /** Storage is limited, and the daemon takes less than this anyway. */
  set: (text: string): void => sessionStorage.setItem(PASTED, text.slice(0, MiB)),
};

// A logout in any tab leaves no record behind.
addEventListener('storage', () => {
  if (session.token() === null && !session.ending()) sessionStorage.removeItem(PASTED);
});

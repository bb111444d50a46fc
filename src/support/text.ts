// Making text fit to show: no live control characters, no credentials.

const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out control and bidirectional-override characters, so that they cannot act on a terminal. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Hides the user, the password and the query values of every URL in `text`. */
export function maskUrls(text: string): string {
  return text.replace(/\b[a-z][a-z0-9+.-]{0,15}:\/\/\S+/gi, (url) =>
    url.replace(/\/\/.*@/, '//***@').replace(/([?&][^=&]*=)[^&"']*/g, '$1***'),
  );
}

/** One line that says why something failed, without a stack trace. */
export function describeError(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return describeError(error.errors[0]);
  return maskUrls(error instanceof Error ? error.message : String(error));
}

export const errorCode = (error: unknown): string | undefined =>
  (error as NodeJS.ErrnoException | undefined)?.code;

/** A `catch` handler that gives undefined for these error codes, and throws any other error on. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(errorCode(error) ?? '')) throw error;
  };
}

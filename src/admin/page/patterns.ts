// Patterns as one text. A key may hold blanks and commas, so quotes keep a pattern whole.

export const PATTERNS_EXAMPLE = 'core.#, *.error.*';

/** Commas part patterns. So do blanks, if each piece has a dot or a wildcard: `my app.#` is one, `a.# b.#` two. */
export function patternsIn(text: string): string[] {
  return [...text.matchAll(/"((?:[^"]|"")*)"|[^\s,"][^,"]*/g)].flatMap(([bare, quoted]) => {
    if (quoted !== undefined) return quoted.replaceAll('""', '"');
    const pieces = bare.trim().split(/\s+/);
    return pieces.every((piece) => /[.*#]/.test(piece)) ? pieces : bare.trim();
  });
}

/** The text that `patternsIn` reads as this key alone. */
export const asPattern = (key: string): string =>
  /^[^\s,"]+$/.test(key) ? key : `"${key.replaceAll('"', '""')}"`;

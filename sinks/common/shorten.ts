let characters: Intl.Segmenter | undefined;

/** At most `maxLength` UTF-16 units. Longer text is cut between characters as a reader sees them, and ends in `…`. */
export function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  characters ??= new Intl.Segmenter();
  const firstLost = characters.segment(text.slice(0, maxLength + 1)).containing(maxLength - 1);
  return `${text.slice(0, firstLost?.index ?? 0)}…`;
}

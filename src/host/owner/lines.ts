import { StringDecoder } from 'node:string_decoder';

/** Gives the lines that each chunk completes. readline would also cut at `\r` and U+2028, which JSON may hold. */
export function lineSplitter(): (chunk: Buffer) => string[] {
  const decoder = new StringDecoder();
  let held = '';
  return (chunk) => {
    const lines = decoder.write(chunk).split('\n');
    lines[0] = held + lines[0];
    held = lines.pop() ?? '';
    return lines;
  };
}

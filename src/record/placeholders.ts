import { hostname } from 'node:os';
import { parse } from 'node:path';

/** Fills `{hostname}`, `{file}`, `{fileName}` and `{fileStem}`. Without a file, the last three are empty. */
export function fillPlaceholders(template: string, file = ''): string {
  return template.replace(/\{(hostname|file|fileName|fileStem)\}/g, (_, name: string) => {
    if (name === 'hostname') return hostname();
    if (name === 'file') return file;
    return name === 'fileName' ? parse(file).base : parse(file).name;
  });
}

/** The first thing in braces that `fillPlaceholders` would leave as it is. */
export const unknownPlaceholder = (template: string): string | undefined =>
  /\{ *[\w.-]+ *\}/.exec(fillPlaceholders(template))?.[0];

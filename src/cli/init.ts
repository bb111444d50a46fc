import { writeFileSync } from 'node:fs';
import { dirname, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { makeDurableDirectory, realDisk } from '../support/disk.js';
import { errorCode } from '../support/text.js';
import { type ConfigOption, chosenFile, DEFAULT_FILE, shippedFile, starterText } from './config-file.js';
import { report } from './output.js';

export async function init(options: ConfigOption & { force?: boolean }): Promise<void> {
  const file = chosenFile(options) ?? DEFAULT_FILE;
  const schema = fileURLToPath(shippedFile('topiclog.schema.json'));
  // A link within the project holds for everyone who checks it out.
  const nearby = relative(dirname(file), schema);
  const link = nearby.startsWith(`..${sep}`) ? schema : `./${nearby}`;
  await makeDurableDirectory(realDisk, dirname(file));
  try {
    const text = `# yaml-language-server: $schema=${link}\n${starterText()}`;
    writeFileSync(file, text, { flag: options.force ? 'w' : 'wx' });
  } catch (error) {
    throw errorCode(error) === 'EEXIST' ? new Error(`${file} exists already; --force replaces it`) : error;
  }
  report.say(`wrote ${file}; try: topiclog run${options.config ? ` -c ${file}` : ''} --once your.log`);
}

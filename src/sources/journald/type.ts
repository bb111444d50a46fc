import type { SourceType } from '../type.js';
import type { JournaldSourceOptions } from './options.js';

export const journaldSource: SourceType<JournaldSourceOptions> = {
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./sample.js'),
  place: ({ units, directory = 'the journal' }) =>
    units.length > 0 ? `${units.join(', ')} in ${directory}` : directory,
};

import { moduleFile } from '../../src/support/module-file.js';
import type { SinkType } from '../common/type.js';
import type { ModuleSinkOptions } from './options.js';

export const moduleSink: SinkType<ModuleSinkOptions> = {
  load: () => import('./index.js'),
  descriptors: () => ({ own: 8 }),
  warning({ module }, baseDir) {
    try {
      moduleFile(module, baseDir);
      return undefined;
    } catch {
      const message = `there is no file ${JSON.stringify(module)}; a path starts at the config's folder`;
      return { option: 'module', message };
    }
  },
};

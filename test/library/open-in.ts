import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type OpenOptions, open } from '../../src/index.js';

/** Opens the folder's pipeline in this process, until the test ends. */
export async function openIn({ cwd }: { cwd: string }, options: OpenOptions = {}) {
  const pipeline = await open({ config: join(cwd, 'topiclog.yaml'), ...options });
  onTestFinished(() => pipeline.close());
  return pipeline;
}

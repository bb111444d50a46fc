// The AWS SDK is large, so users install it themselves. It is required by its path, which no bundler follows.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Sdk from '@aws-sdk/client-s3';

const NAME = '@aws-sdk/client-s3';

export const SDK_IS_MISSING = `an s3 sink needs the AWS SDK; run "npm install ${NAME}", with -g if topiclog is installed that way`;

/** Looks beside topiclog, and then beside the config, as a run through npx needs. */
export function findSdk(baseDir: string): string | undefined {
  for (const origin of [import.meta.url, join(baseDir, 'config')]) {
    try {
      return createRequire(origin).resolve(NAME);
    } catch {}
  }
  return undefined;
}

export function loadSdk(baseDir: string): typeof Sdk {
  const path = findSdk(baseDir);
  if (!path) throw new Error(SDK_IS_MISSING);
  return createRequire(path)(path);
}

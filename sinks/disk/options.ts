import * as z from 'zod';
import { sinkOptions } from '../../src/delivery/options.js';
import { asNumber, duration, filePath, flag, section, size } from '../../src/support/schema.js';

const aboveZero = z.number().positive('must be above 0');

const rotateOptions = section({
  size: size.pipe(aboveZero).optional().describe('Starts a new file rather than pass this size'),
  every: duration.pipe(aboveZero).optional().describe('Starts a new file for each such period, in UTC'),
  keepFiles: asNumber(z.int().min(0)).optional().describe('How many rotated files to keep for each file'),
  keepFor: duration.optional().describe('Removes a file this long after it was rotated'),
  gzip: flag.prefault(false).describe('Compresses rotated files'),
});

export const diskSinkOptions = z.lazy(() =>
  sinkOptions
    .extend({
      type: z.literal('disk'),
      path: filePath
        .refine((path) => !path.endsWith('/'), 'this names a folder; add a file name')
        .refine(
          (path) => !path.endsWith('.gz'),
          'this file is plain text; rotate.gzip compresses finished ones',
        )
        .describe('The file to append to; may hold {system}, {level}, {type}, {hostname} and {date}'),
      maxFiles: asNumber(z.int().min(1).max(10_000))
        .prefault(256)
        .describe('How many files a template may name (each day, with {date}); the rest go to _other'),
      rotate: rotateOptions.optional().describe('Rotation, retention and compression; off by default'),
    })
    .refine(({ path, rotate }) => !rotate || rotate.size || rotate.every || path.includes('{date}'), {
      path: ['rotate'],
      message: 'nothing says when to rotate: add size or every, or put {date} in the path',
    }),
);

export type RotateOptions = z.output<typeof rotateOptions>;
export type DiskSinkOptions = z.output<typeof diskSinkOptions>;

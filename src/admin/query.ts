// A query from the page. It is read as the options of `topiclog search` are.
import * as z from 'zod';
import { MAX_KEY_BYTES } from '../record/key.js';

const MAX_PARTS = 100;

const listOf = (part: z.ZodString, name: string) =>
  z.array(part).max(MAX_PARTS, `a query has at most ${MAX_PARTS} ${name}`).optional();

export const patternText = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= MAX_KEY_BYTES, `a pattern is at most ${MAX_KEY_BYTES} bytes`);

export const tailRequest = {
  patterns: listOf(patternText, 'patterns'),
  where: listOf(z.string(), 'conditions'),
  grep: listOf(z.string(), 'texts'),
  ignoreCase: z.boolean().optional(),
};

const positionPart = z.number('the address names no page of the list');

export const searchRequest = {
  ...tailRequest,
  queue: z.string().optional(),
  since: z.string().optional(),
  until: z.string().optional(),
  before: z.tuple([positionPart, positionPart]).optional(),
  zoneOffsetMs: z.int().default(0),
};

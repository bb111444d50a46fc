import { createHash, timingSafeEqual } from 'node:crypto';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Digests have one length, so the time taken to compare them tells nothing. */
export const isSecret = (shown: string, secret: string): boolean =>
  timingSafeEqual(digest(shown), digest(secret));

/** How many objects are compressed or sent at once. */
export const CONCURRENCY = 4;
/** An object's key is at most 1,024 bytes, its name included. */
export const MAX_PREFIX_BYTES = 950;
/** Each prefix costs an object, so in one upload any further ones have `_other` for the key's words. */
export const MAX_PREFIXES = 1000;

// config/topiclog.schema.json is generated here. To renew it: npx vitest run test/config/json-schema --update
import { expect, test } from 'vitest';
import * as z from 'zod';
import { IGNORED_KEY } from '../../src/config/load.js';
import { configSchema } from '../../src/config/schema.js';

/** Editors should accept what the loader does: a variable for any scalar, and one item for a list. */
function loosen(_key: string, schema: z.core.JSONSchema.BaseSchema | null) {
  const { description, default: fallback, ...strict } = schema ?? {};
  const isScalar = strict.enum || /^(number|integer|boolean)$/.test(String(strict.type));
  const isTextList = strict.type === 'array' && (strict.items as { type?: string })?.type === 'string';
  if (!isScalar && !isTextList) return schema;
  return {
    description,
    default: fallback,
    anyOf: [strict, { type: 'string', ...(isScalar && { pattern: '\\$\\{' }) }],
  };
}

test('the JSON Schema for editors is current', async () => {
  const schema = JSON.parse(
    JSON.stringify(z.toJSONSchema(configSchema, { io: 'input', target: 'draft-7' })),
    loosen,
  );
  const whole = { title: 'topiclog config', patternProperties: { [IGNORED_KEY.source]: {} }, ...schema };
  await expect(`${JSON.stringify(whole, null, 2)}\n`).toMatchFileSnapshot(
    '../../config/topiclog.schema.json',
  );
});

import type { Config } from '../config/schema.js';
import type { Companion, Owner } from '../host/owner/owner.js';
import { report } from './output.js';

/** Runs the admin listener whenever the config has one. Its code is not loaded before that. */
export async function accompanyWithAdmin(owner: Owner): Promise<void> {
  let admin: Promise<Required<Companion>> | undefined;
  async function follow(config: Config): Promise<void> {
    if (config.admin) admin ??= import('../admin/index.js').then(({ Admin }) => new Admin(owner, report));
    await (await admin)?.follow(config);
  }
  owner.accompany({ follow, close: async () => (await admin)?.close() });
  await follow(owner.pipeline.config).catch(async (error) => {
    await owner.close();
    throw error;
  });
}

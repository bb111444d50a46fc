// The admin listener. It follows the config: started, moved and stopped by reloads.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/schema.js';
import type { Owner } from '../host/owner/owner.js';
import { Connections } from '../sources/listener/connections.js';
import { secureServer } from '../sources/listener/listener.js';
import { formatAddress } from '../support/address.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { Mutex } from '../support/wait.js';
import { createApi } from './api.js';
import { History } from './history.js';
import { keptPassword, Login } from './login.js';
import { type AdminOptions, createSite } from './site.js';

const MAX_CONNECTIONS = 256;
const LIMITS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 10_000 };

export class Admin {
  readonly #mutex = new Mutex();
  #running: { options: AdminOptions; stop(): void } | undefined;

  constructor(
    private readonly owner: Owner,
    private readonly report: Reporter,
  ) {}

  /** Any change of options ends all sessions. If the new options cannot be used, it throws and the old run on. */
  follow({ admin: options }: Pick<Config, 'admin'>): Promise<void> {
    return this.#mutex.run(async () => {
      const before = this.#running?.options;
      if (isDeepStrictEqual(options, before)) return;
      this.#running?.stop();
      if (!options) return;
      try {
        await this.#start(options);
      } catch (error) {
        if (before) await this.#start(before);
        throw new Error(`admin: ${describeError(error)}${before ? '; its old options stay in force' : ''}`);
      }
    });
  }

  async #start(options: AdminOptions): Promise<void> {
    const { owner, report } = this;
    const { pipeline } = owner;
    const { spool, baseDir } = pipeline.config;
    const password = options.password ?? (await keptPassword(spool.dir));
    const server = options.tls
      ? secureServer((tls) => createHttpsServer({ ...tls, ...LIMITS }), options.tls, baseDir)
      : createServer(LIMITS);
    await once(server.listen(options.listen), 'listening');
    const { descriptors } = pipeline;
    const connections = new Connections(server, {
      subject: 'admin',
      report,
      max: MAX_CONNECTIONS,
      descriptors,
    });
    server.on('request', ({ socket }, response) => connections.watch(socket, () => !response.writableEnded));
    const history = new History(pipeline);
    const api = createApi(owner, history, report);
    server.on('request', createSite(options, pipeline, new Login(password, report), api));
    server.on('error', (error) => report.sparingly('admin error', `admin: ${describeError(error)}`));
    const stop = (): void => {
      history.close();
      server.close();
      connections.close();
      this.#running = undefined;
      owner.admin = undefined;
    };
    this.#running = { options, stop };

    const { port } = server.address() as AddressInfo;
    const url = `${options.tls ? 'https' : 'http'}://${formatAddress({ ...options.listen, port })}`;
    const isOurs = options.password === undefined;
    owner.admin = { url, ...(isOurs && { password }) };
    report.say(`admin listens on ${url}${isOurs ? ' ("topiclog status" shows its password)' : ''}`);
  }
}

// How the commands reach a spool.
import { ConfigError } from '../config/problems.js';
import { SpoolClient, soleAnswer } from '../host/owner/client.js';
import { askOwner, OwnerGoneError } from '../host/owner/control-client.js';
import type { RequestName, Requests } from '../host/owner/requests.js';
import { RequestError } from '../pipeline/backlogs.js';
import { describeError, errorCode } from '../support/text.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { report, UsageError } from './output.js';

/** An owner that hangs up on everyone, as one with no descriptors left does, must not be asked for ever. */
const MAX_OWNERS = 5;

async function answersTo(
  options: ConfigOption,
  name: RequestName,
  args: never,
): Promise<AsyncIterable<unknown> | unknown[]> {
  let client: SpoolClient;
  try {
    client = new SpoolClient(configOrStarter(options), report);
  } catch (error) {
    // A daemon runs on after a bad edit, and it has secrets in its environment that an operator's shell lacks.
    const answers =
      error instanceof ConfigError && error.spoolDir && (await askOwner(error.spoolDir, name, args));
    if (!answers) throw error;
    report.once(
      'invalid',
      `asking the running topiclog, though the config does not load here: ${error.problems[0]}`,
    );
    return answers;
  }
  if (name === 'status') return [await client.status()];
  if (name !== 'tail' && name !== 'tailMatching') return client.stream(name, ...(args as []));
  const answers = await client.askRunning(name, args);
  if (!answers) throw new Error('nothing is running on this config; start "topiclog run" first');
  return answers;
}

/** The answers to a request, from the running pipeline or, where they need none, from the spool's files. */
export async function* request<Name extends RequestName>(
  options: ConfigOption,
  name: Name,
  ...args: Requests[Name]['args']
): AsyncGenerator<Requests[Name]['item']> {
  try {
    yield* (await answersTo(options, name, args as never)) as AsyncIterable<Requests[Name]['item']>;
  } catch (error) {
    if (errorCode(error) === 'EACCES') {
      throw new Error(
        `this user may not give this command; run it as the spool's owner (${describeError(error)})`,
      );
    }
    throw error instanceof RequestError ? new UsageError(error.message) : error;
  }
}

/** For a request that has one answer. */
export async function ask<Name extends RequestName>(
  options: ConfigOption,
  name: Name,
  ...args: Requests[Name]['args']
): Promise<Requests[Name]['item']> {
  return soleAnswer(request(options, name, ...args));
}

/** For requests that change nothing: if the owner stops before it has answered, `read` runs again for the next. */
export async function acrossOwners<T>(read: () => Promise<T>): Promise<T> {
  for (let owners = 1; ; owners++) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof OwnerGoneError) || owners === MAX_OWNERS) throw error;
    }
  }
}

export const askStatus = (options: ConfigOption): Promise<Requests['status']['item']> =>
  acrossOwners(() => ask(options, 'status'));

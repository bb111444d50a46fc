// The ways in which a request can go unanswered that call for more than a plain retry.
import { errorCode } from '../../src/support/text.js';

const CLOSED_BY_PEER = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

/** The request was on its way when its time ran out. */
export class RequestTimeout extends Error {}

export const closedByPeer = (error: unknown): boolean => CLOSED_BY_PEER.includes(errorCode(error) ?? '');

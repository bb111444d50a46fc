// The proxy that the environment names for a URL. undici's EnvHttpProxyAgent knows no address ranges in NO_PROXY.
import { BlockList, isIP } from 'node:net';
import { basicAuthOf, endpointOf } from './url.js';

/** A proxy would take these for its own machine. */
const ALWAYS_DIRECT = ['localhost', '127.0.0.0/8', '0.0.0.0', '::1'];

export interface HttpProxy {
  url: URL;
  /** Sent to the proxy, and never to the collector. */
  headers: Record<string, string>;
}

export function proxyFor(url: URL, env = process.env): HttpProxy | undefined {
  const read = (name: string): string => (env[name.toLowerCase()] || env[name] || '').trim();
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const given = read(variable);
  if (given === '') return undefined;
  const exceptions = [
    ...ALWAYS_DIRECT,
    ...read('NO_PROXY')
      .toLowerCase()
      .split(/[\s,]+/),
  ];
  if (exceptions.some((exception) => covers(exception, url))) return undefined;

  const text = given.includes('://') ? given : `http://${given}`;
  // A slash of either kind in a login may leave a URL that parses, with the user's name as its host.
  if (!/^https?:\/\/[^/\\?#]+\/?$/i.test(text) || !URL.canParse(text)) {
    throw new Error(
      `${variable} is not an http:// or https:// address, with any "/", "\\", "?" or "#" in its login percent-encoded`,
    );
  }
  const proxy = new URL(text);
  const credentials = basicAuthOf(proxy);
  return { url: proxy, headers: credentials ? { 'proxy-authorization': credentials } : {} };
}

/** A domain with a dot before it and none after it. */
const asSuffix = (domain: string): string => `.${domain.replace(/^\*?\.|\.$/g, '')}`;

/** An exception is `*`, a domain, an address or a range, and may end in a port. */
function covers(exception: string, url: URL): boolean {
  const { host, port } = endpointOf(url);
  const [, name = exception, onlyPort = port] = isIP(exception)
    ? []
    : (/^\[?(.+?)\]?(?::(\d+))?$/.exec(exception) ?? []);
  if (Number(onlyPort) !== port) return false;
  if (name === '*') return true;
  if (!isIP(host)) return asSuffix(host).endsWith(asSuffix(name));

  const [family, allBits] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [address, bits = allBits] = name.split('/');
  if (isIP(address) !== isIP(host) || !/^\d+$/.test(String(bits)) || Number(bits) > allBits) return false;
  const range = new BlockList();
  range.addSubnet(address, Number(bits), family);
  return range.check(host, family);
}

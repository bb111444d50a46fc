// The level of an OTLP severity number.

/** Each has four severity numbers, from 1 up. */
const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];

export function levelOfSeverity(severity: string): string | undefined {
  // Some senders give the enum's name, as protobuf's own JSON does.
  if (severity.length > 2) return LEVELS.find((level) => severity.includes(level.toUpperCase()));
  return LEVELS[Math.ceil(Number(severity) / 4) - 1];
}

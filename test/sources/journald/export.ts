/** A list is a repeated field. */
export type Fields = Record<string, string | Buffer | (string | Buffer)[]>;

/** An entry in the journal's export format. */
export function exported(fields: Fields) {
  const parts = Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value) => {
      if (typeof value === 'string' && !value.includes('\n')) return Buffer.from(`${name}=${value}\n`);
      const length = Buffer.alloc(8);
      length.writeBigUInt64LE(BigInt(Buffer.byteLength(value)));
      return Buffer.concat([`${name}\n`, length, value, '\n'].map((part) => Buffer.from(part)));
    }),
  );
  return Buffer.concat([...parts, Buffer.from('\n')]);
}

// Gives each event's record what its protocol said beside the line. What the line says itself comes first.
import { Editor } from '../../json/editor.js';
import { endOfLine } from '../../json/tokens.js';
import { forEachField } from '../../json/top-fields.js';
import { RecordFacts } from '../../record/facts.js';
import { SYSTEM_FIELDS } from '../../record/key.js';
import { type TimeOption, TimeReader } from '../../record/time.js';
import { MiB } from '../../support/units.js';
import type { Header, Message } from '../input.js';

/** Every text record has these. A header's field of such a name means something else, so it is kept under another. */
const TEXT_FIELDS = new Set(['time', 'level', 'msg']);

/** The quick look for a clash searches the fields once for each name. Past this much, the exact way costs less. */
const MAX_SEARCHED = MiB;

export class Headers {
  readonly #facts: RecordFacts;
  readonly #editor = new Editor();

  constructor(private readonly time: TimeOption = {}) {
    const fields = time.field === undefined ? SYSTEM_FIELDS : [...SYSTEM_FIELDS, time.field];
    this.#facts = new RecordFacts({ times: new TimeReader(time), fields });
  }

  /** `records` has one line for each message. The result lasts until the next call. */
  add(records: Buffer, messages: readonly Message[]): Buffer {
    const editor = this.#editor.begin(records);
    for (let start = 0, index = 0; start < records.length; index++) {
      const end = endOfLine(records, start);
      const { header } = messages[index];
      const members = header && this.#lacking(records, start, header);
      if (members) editor.appendField(end).text(members.slice(1));
      start = end + 1;
    }
    return editor.finish();
  }

  /** Each member has a comma before it. */
  #lacking(records: Buffer, start: number, { time, level, system, fields }: Header): string {
    const facts = this.#facts.read(records, start);
    const addsTime = !(
      facts.instant() ??
      (this.time.field !== undefined && facts.span(SYSTEM_FIELDS.length))
    );
    const addsLevel = level && !facts.level();
    let members = addsTime ? `,"time":"${time}"` : '';
    if (addsLevel) members += `,"level":${JSON.stringify(level)}`;
    if (system && !SYSTEM_FIELDS.some((_, index) => facts.span(index)))
      members += `,"system":${JSON.stringify(system)}`;
    if (members === '' && !fields) return '';

    // A quick look, which may see a clash where there is none.
    const isInFields = (name: string): boolean => !!fields?.includes(name) && fields.includes(`"${name}":`);
    let mayClash = (addsTime && isInFields('time')) || (addsLevel && isInFields('level'));
    let searched = 0;
    forEachField(records, start, (name) => {
      searched += fields?.length ?? 0;
      mayClash ||= searched > MAX_SEARCHED;
      mayClash ||= (addsTime && name === 'time') || (addsLevel && name === 'level') || isInFields(name);
    });
    if (fields) members += `,${fields}`;
    return mayClash ? withoutClashes(records, start, members) : members;
  }
}

function withoutClashes(records: Buffer, start: number, members: string): string {
  const taken = new Set<string>();
  forEachField(records, start, (name) => taken.add(name));
  const object = Buffer.from(`{${members.slice(1)}}`);
  let kept = '';
  forEachField(object, 0, (given, from, to) => {
    const name = taken.has(given) && TEXT_FIELDS.has(given) ? `event.${given}` : given;
    if (!taken.has(name)) kept += `,${JSON.stringify(name)}:${object.toString('utf8', from, to)}`;
    taken.add(name);
  });
  return kept;
}

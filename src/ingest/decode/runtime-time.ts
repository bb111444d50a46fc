// A container's JSON line that shows no time gains the one at which the runtime read it.
import { RETURN } from '../../json/ascii.js';
import type { Editor } from '../../json/editor.js';
import { RecordFacts } from '../../record/facts.js';
import { type TimeOption, TimeReader } from '../../record/time.js';
import type { Container } from '../input.js';

/** The first of these that the record has not used for something else. */
const NAMES = ['time', '@timestamp'];

export class RuntimeTime {
  readonly #facts: RecordFacts;

  constructor(
    private readonly editor: Editor,
    private readonly option: TimeOption = {},
  ) {
    const fields = option.field === undefined ? NAMES : [...NAMES, option.field];
    this.#facts = new RecordFacts({ times: new TimeReader(option), fields });
  }

  /** As `Scanner.scan`. If the whole message is an object, the time is added to it. */
  scan(bytes: Buffer, start: number, end: number, { time }: Container): number {
    const facts = this.#facts.read(bytes, start);
    if (facts.end !== end || (this.option.field !== undefined && facts.span(NAMES.length)) || facts.instant())
      return facts.end;
    const name = NAMES.find((_, index) => !facts.span(index));
    if (name && bytes[end - 1] !== RETURN)
      this.editor.appendField(end).text(`"${name}":${JSON.stringify(time)}`);
    return end;
  }
}

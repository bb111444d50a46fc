// Gives a container's record what the runtime said of its line. What the record says itself comes first.
import { CLOSE_BRACE, NEWLINE, RETURN } from '../../json/ascii.js';
import type { ByteWriter } from '../../json/byte-writer.js';
import type { Editor } from '../../json/editor.js';
import { RecordFacts } from '../../record/facts.js';
import { type TimeOption, TimeReader } from '../../record/time.js';
import type { Container } from '../input.js';

/** The runtime's time takes the first of these that the record has not used for something else. */
const TIME_NAMES = ['time', '@timestamp'];
const FIELDS = [...TIME_NAMES, 'stream', 'attrs'];
const [STREAM, ATTRS, GIVEN_TIME] = [2, 3, 4];

export class RuntimeFields {
  readonly #facts: RecordFacts;

  constructor(private readonly option: TimeOption = {}) {
    const fields = option.field === undefined ? FIELDS : [...FIELDS, option.field];
    this.#facts = new RecordFacts({ times: new TimeReader(option), fields });
  }

  /** As `Scanner.scan`. If the whole message is an object, it gains the time and nothing else. */
  scan(editor: Editor, bytes: Buffer, start: number, end: number, container: Container): number {
    const objectEnd = this.#facts.read(bytes, start).end;
    const time = objectEnd === end && bytes[end - 1] !== RETURN && this.#lackingTime(container);
    if (time) editor.appendField(end).text(time);
    return objectEnd;
  }

  /** Adds to the record that a format has just written, from `start` on. */
  addTo(output: ByteWriter, start: number, container: Container): void {
    output.byte(NEWLINE);
    const facts = this.#facts.read(output.bytes, start);
    const time = this.#lackingTime(container);
    output.length -= '}\n'.length;
    if (time) output.text(`,${time}`);
    if (!facts.span(STREAM)) output.text(`,"stream":"${container.stream}"`);
    if (container.attrs && !facts.span(ATTRS)) output.text(`,"attrs":${container.attrs}`);
    output.byte(CLOSE_BRACE);
  }

  /** The field to add, if the record last read has no time of its own. */
  #lackingTime({ time }: Container): string | undefined {
    const facts = this.#facts;
    if ((this.option.field !== undefined && facts.span(GIVEN_TIME)) || facts.instant()) return undefined;
    const name = TIME_NAMES.find((_, index) => !facts.span(index));
    return name && `"${name}":${JSON.stringify(time)}`;
  }
}

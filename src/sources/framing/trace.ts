// Tells which lines belong to the record that one line began. It knows only that record's lines, so reading that
// starts again at the record comes to the same answers.
import { Levels } from '../../record/levels.js';
import { TextHead } from '../../record/text-head.js';
import { TimeReader } from '../../record/time.js';
import * as syntax from '../../record/trace-syntax.js';
import { type ByteText, toBytes } from './byte-text.js';

/** `maybe` leaves it to a later line: if that one `joins`, so does this. */
export type Verdict = 'joins' | 'maybe' | 'starts';

/** What the last line was, and so what may come next. */
type State =
  | 'text'
  | 'julFirst'
  | 'exception'
  | 'frames'
  | 'nodePlace'
  | 'nodeMark'
  | 'pythonHeader'
  | 'pythonFrames'
  | 'pythonChain';

const levels = new Levels();
let head: TextHead | undefined;

function levelShownIn(text: ByteText): string | undefined {
  const bytes = toBytes(text);
  head ??= new TextHead(levels, new TimeReader());
  head.read(bytes, 0, bytes.length);
  return head.level;
}

export class Trace {
  #state: State = 'text';
  /** The record's level, where its first line would not show it. */
  #level: string | undefined;
  #hasFrames = false;
  #isRuby = false;
  /** Its first line is the trace's own, and not a logger's. */
  readonly #opensTrace: boolean = false;

  constructor(private readonly first: ByteText) {
    if (first[0] > '9' && syntax.JUL_FIRST.test(first)) this.#state = 'julFirst';
    else if (syntax.LOG_LINE.test(first)) return;
    else if (syntax.PYTHON_HEADER.test(first) || syntax.PYTHON_FRAME.test(first)) this.#crash('pythonFrames');
    else if (syntax.UNCAUGHT.test(first)) this.#crash('exception');
    else if (syntax.RUBY_HEADER.test(first)) {
      this.#crash('exception');
      this.#isRuby = true;
    } else if (syntax.NODE_PLACE.test(first)) this.#state = 'nodePlace';
    else if (syntax.EXCEPTION.test(first)) this.#state = 'exception';
    else if (syntax.GOROUTINE.test(first)) this.#state = 'frames';
    this.#opensTrace = this.#state !== 'text' && this.#state !== 'julFirst';
  }

  /** It is a trace from its first line on, so the source's format does not describe it. */
  get standsAlone(): boolean {
    return this.#opensTrace && (this.#hasFrames || this.#level !== undefined);
  }

  /** Undefined leaves the level to the first line. */
  get level(): string | undefined {
    return this.#level ?? (this.#hasFrames && !levelShownIn(this.first) ? 'error' : undefined);
  }

  /** `line` is not blank. `undecided` counts the lines just before it that got `maybe`. */
  judge(line: ByteText, undecided: number): Verdict {
    const state = this.#state;
    if (state === 'julFirst') return this.#judgeJul(line);
    if (state === 'nodePlace') {
      if (syntax.NODE_MARK.test(line)) return this.#crash('nodeMark');
      return undecided === 0 ? 'maybe' : 'starts';
    }
    if (syntax.LOG_LINE.test(line)) return 'starts';
    if (state === 'nodeMark') return this.#join('exception');
    if (state === 'pythonHeader')
      return syntax.PYTHON_TOP_FRAME.test(line) ? 'starts' : this.#frame('pythonFrames');
    if (syntax.PYTHON_HEADER.test(line)) return this.#judgeTraceback(undecided);
    if (syntax.CAUSE.test(line)) return this.#join('exception');
    if (syntax.GO_FILE.test(line)) return this.#frame('frames');
    if (state === 'pythonFrames') return this.#judgeInTraceback(line);
    // Lines between two frames are no exception's message: they are the header of another trace.
    if (syntax.FRAME.test(line))
      return undecided > 0 && state !== 'exception' ? 'starts' : this.#frame('frames');
    if (syntax.PYTHON_FRAME.test(line))
      return state === 'text' || syntax.PYTHON_SYNTAX_ERROR.test(line) ? 'starts' : this.#frame('frames');
    if (syntax.PYTHON_STACK.test(line)) return this.#join('frames');
    if (/^\s/.test(line)) return undecided > 0 ? 'maybe' : 'joins';
    return state === 'text' ? this.#judgeAfterText(line, undecided) : this.#judgeInTrace(line);
  }

  #judgeJul(line: ByteText): Verdict {
    const label = syntax.JUL_SECOND.exec(line)?.[1];
    this.#state = 'text';
    if (label === undefined) return this.judge(line, 0);
    this.#level = levels.known(label);
    return 'joins';
  }

  #judgeTraceback(undecided: number): Verdict {
    if (this.#state === 'pythonChain') return this.#join('pythonFrames');
    if (this.#hasFrames || !this.#isProblem() || undecided > 0) return 'starts';
    if (this.#shownLevel() !== 'warn') return this.#join('pythonFrames');
    // A crash must not pass for a part of the warning before it. Its first frame tells.
    this.#state = 'pythonHeader';
    return 'maybe';
  }

  /** The first line after the frames is the exception. A group's stands among them, indented. */
  #judgeInTraceback(line: ByteText): Verdict {
    if (/^\s/.test(line)) return this.#frame(syntax.PYTHON_GROUP_END.test(line) ? 'frames' : 'pythonFrames');
    return /^[\w.<>]+(?:$|: )/.test(line) ? this.#join('frames') : 'starts';
  }

  #judgeAfterText(line: ByteText, undecided: number): Verdict {
    if (undecided > 0 || syntax.UNCAUGHT.test(line)) return 'starts';
    if (syntax.GOROUTINE.test(line))
      return this.#isProblem() || !this.#shownLevel() ? this.#join('frames') : 'starts';
    if (syntax.EXCEPTION.test(line) && this.#isProblem()) return this.#join('exception');
    if (syntax.ASYNCIO_CONTEXT.test(line)) return 'joins';
    return syntax.GO_FUNCTION.test(line) ? 'maybe' : 'starts';
  }

  #judgeInTrace(line: ByteText): Verdict {
    if (syntax.PYTHON_CHAIN.test(line)) return this.#join('pythonChain');
    if (syntax.GOROUTINE.test(line)) return this.#join('frames');
    if (syntax.TRACE_PART.test(line)) return 'joins';
    if (syntax.RUBY_HEADER.test(line))
      return this.#isRuby && this.#hasFrames ? this.#join('exception') : 'starts';
    const opensAnother =
      syntax.UNCAUGHT.test(line) || syntax.NODE_PLACE.test(line) || syntax.EXCEPTION.test(line);
    return opensAnother && !syntax.GO_FUNCTION.test(line) ? 'starts' : 'maybe';
  }

  #shownLevel(): string | undefined {
    return this.#level ?? levelShownIn(this.first);
  }

  /** Only a warning or worse takes the trace that follows it. After any other line, that is a record of its own. */
  #isProblem(): boolean {
    return /^(warn|error|fatal)$/.test(this.#shownLevel() ?? '');
  }

  #join(state: State): Verdict {
    this.#state = state;
    return 'joins';
  }

  #frame(state: State): Verdict {
    this.#hasFrames = true;
    return this.#join(state);
  }

  #crash(state: State): Verdict {
    this.#level = 'error';
    return this.#join(state);
  }
}

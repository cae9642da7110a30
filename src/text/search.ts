// Line search with a model-supplied regular expression, which may backtrack catastrophically.
import { createContext, Script } from "node:vm";

/** A search that exceeds this timeout is restarted in a worker thread, so that it does not block the event loop. */
const INLINE_TIMEOUT_MS = 20;
const WORKER_TIMEOUT_MS = 1000;
/** A pattern without quantifiers and groups runs in time linear in the text length. */
const MAY_BACKTRACK = /[*+?{(]/;
/** Matches a character class or an escape that could match a newline. */
const MAY_SPAN_LINES = /\[|\\[^dwbS\W]/;

export interface LineMatch {
  index: number;
  line: string;
}

interface SearchRequest {
  texts: string[];
  pattern: RegExp;
  /**
   * `pattern` with the flags "gm", if it cannot match a newline. One pass over the text is faster than one per line.
   */
  multilinePattern?: RegExp;
  maxMatches: number;
}

let vmRunner: { context: { run?: () => LineMatch[][] }; script: Script } | undefined;

/** Returns the first `maxMatches` matching lines of each text, or undefined if the search times out. */
export async function searchLines(
  texts: string[],
  pattern: RegExp,
  maxMatches: number,
): Promise<LineMatch[][] | undefined> {
  const multilinePattern = MAY_SPAN_LINES.test(pattern.source) ? undefined : new RegExp(pattern, "gm");
  const search = { texts, pattern, multilinePattern, maxMatches };
  if (!MAY_BACKTRACK.test(pattern.source)) return findMatches(search);
  // Synchronous code can be given a timeout only through `node:vm`.
  vmRunner ??= { context: createContext({}), script: new Script("run()") };
  const { context, script } = vmRunner;
  try {
    context.run = () => findMatches(search);
    return script.runInContext(context, { timeout: INLINE_TIMEOUT_MS });
  } catch {
    return searchInWorker(search);
  } finally {
    context.run = undefined;
  }
}

async function searchInWorker(workerData: SearchRequest): Promise<LineMatch[][] | undefined> {
  const { Worker } = await import("node:worker_threads");
  const code = `const thread = require("node:worker_threads");
    thread.parentPort.postMessage((${findMatches})(thread.workerData));`;
  const worker = new Worker(code, { eval: true, workerData });
  const { promise, resolve } = Promise.withResolvers<LineMatch[][] | undefined>();
  const resolveWithoutResult = (): void => resolve(undefined);
  worker.on("message", resolve).on("error", resolveWithoutResult);
  worker.on("online", () => setTimeout(resolveWithoutResult, WORKER_TIMEOUT_MS).unref());
  return promise.finally(() => void worker.terminate());
}

/** The source of this function is evaluated in the worker thread, so it must not reference its enclosing scope. */
function findMatches({ texts, pattern, multilinePattern, maxMatches }: SearchRequest): LineMatch[][] {
  return texts.map((text) => {
    const matches: LineMatch[] = [];
    /** The offset of the next possible match. Lines that end before it are not tested. */
    let candidateOffset = -1;
    for (let start = 0, index = 0; start < text.length && matches.length < maxMatches; index++) {
      if (multilinePattern && candidateOffset < start) {
        multilinePattern.lastIndex = start;
        candidateOffset = multilinePattern.exec(text)?.index ?? -1;
        if (candidateOffset === -1) break;
      }
      const newline = text.indexOf("\n", start);
      const end = newline === -1 ? text.length : newline;
      if (end >= candidateOffset && pattern.test(text.slice(start, end)))
        matches.push({ index, line: text.slice(start, end) });
      start = end + 1;
    }
    return matches;
  });
}

import { MAX_OUTPUT_CHARS, type ResultRecord } from "../protocol.ts";

/** The results of one TAP stream, go package, cargo test binary or pytest session. */
export interface ParsedRun {
  /** The output line that reported the first test. It identifies the run if an instrumented runner printed it. */
  firstTestLine?: string;
  records: ResultRecord[];
}

export interface LineParser {
  /** Returns true if `line` is inside a run of this parser's runner. No other parser then receives it. */
  parseLine(line: string): boolean;
  finish(): ParsedRun[];
}

/** Appends `line` to `output`, unless `output` has reached the limit for a failure message. */
export function appendOutputLine(output: string | undefined, line: string): string {
  if (output === undefined) return line;
  return output.length < MAX_OUTPUT_CHARS ? `${output}\n${line}` : output;
}

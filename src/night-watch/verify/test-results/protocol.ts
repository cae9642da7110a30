// The files in the report directory through which the collector and the instrumented runners communicate.
// The preloaded module bundles this file, and pytest_plugin.py implements the same protocol.

/** Holds `InstrumentationSettings`. */
export const SETTINGS_FILE = "settings.json";
/** Holds one `ResultRecord` or `PrintedLineRecord` per line. Every runner process appends to it. */
export const RESULTS_FILE = "results.jsonl";
export const MAX_OUTPUT_CHARS = 2000;

export interface InstrumentationSettings {
  /** The text appended to each environment variable. A runner removes it, so that its tests do not inherit it. */
  appendedValues: Record<string, string>;
  /** The text prepended to PATH, if the command needs the `node` shim. */
  pathPrefix?: string;
  /** Variables that runners set for their tests. A runner that finds one is nested, and records nothing. */
  nestedRunVariables: string[];
}

export type TestStatus = "passed" | "failed" | "skipped";

/** `file` is absolute or relative to the project root. `titles` holds the enclosing suites, then the test. */
export type ResultRecord =
  | { type: "test"; titles: string[]; status: TestStatus; file?: string; output?: string }
  | { type: "loadError"; file?: string; output: string; isCompilerError?: boolean };

/** A line that an instrumented runner printed, and that an output parser would read as a test result. */
export interface PrintedLineRecord {
  type: "printedLine";
  line: string;
}

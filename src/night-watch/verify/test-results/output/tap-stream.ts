// Converts one TAP stream to results. Producers differ in what a test point represents:
// - ava, Test::More and most others print one point per test.
// - tape prints a comment with the test's name, then one point per assertion.
// - node-tap prints a subtest per file, a subtest per test, and one point per assertion.
import { inspect } from "node:util";
import { Parser, type Result } from "tap-parser";
import type { ResultRecord, TestStatus } from "../protocol.ts";
import { appendOutputLine, type ParsedRun } from "./parser.ts";

/** tap-parser retains what it has parsed, so a longer stream is discarded to bound memory. */
const MAX_STREAM_CHARS = 16 * 1024 * 1024;
const TAP_LINE = /^(?:\s|#|(?:not )?ok \d|1\.\.\d|TAP version |\}$|$)/;
const SOURCE_FILE_NAME = /^\S+\.[cm]?[jt]sx?$/;
/** ava reports these errors of a test file as failed test points. The first matching group is the file. */
const AVA_FILE_ERROR =
  /^(?:No tests found in ([^\s,]+)|Exiting due to process\.exit\(\) when running (\S+)|(\S+) exited (?:with|due to) |Exited because no new tests)/;

type TestRecord = Extract<ResultRecord, { type: "test" }>;

interface Scope {
  file?: string;
  titles: string[];
  isInTest: boolean;
}

export interface TapStreamOptions {
  /** The test file that produces the stream, if the harness names it. */
  file?: string;
  /** Precedes the name of every test whose file is unknown. */
  title: string;
  /** Resolves a path that the stream mentions, or returns undefined if no such file exists. */
  findFile(path: string): string | undefined;
}

function getStatus({ ok, skip, todo }: Result): TestStatus {
  if (skip || todo) return "skipped";
  return ok ? "passed" : "failed";
}

function formatFailure({ name, diag }: Result): string {
  const fields = Object.entries(diag ?? {}).filter(([key]) => !["source", "duration_ms"].includes(key));
  const lines = fields.map(([key, value]) => `${key}: ${typeof value === "string" ? value : inspect(value)}`);
  return [name, ...lines].join("\n");
}

/** Returns a match if ava printed the failed `point` for an error outside any test. */
function matchAvaError({ name, diag }: Result): { path?: string } | undefined {
  const fileError = AVA_FILE_ERROR.exec(name);
  if (fileError) return { path: fileError.slice(1).find(Boolean) };
  // The point for an uncaught exception is named after the exception, as in "TypeError: x is not a function".
  const isException = [":", " ["].some((separator) => name.startsWith(`${diag?.name}${separator}`));
  return isException ? {} : undefined;
}

export class TapStream {
  readonly #options: TapStreamOptions;
  #parser: Parser | undefined = new Parser();
  #records: ResultRecord[] = [];
  #charCount = 0;
  #firstTestLine: string | undefined;
  #hasVersion = false;
  #hasPlan = false;

  constructor(options: TapStreamOptions) {
    this.#options = options;
    this.#observeParser(this.#parser as Parser, { file: options.file, titles: [], isInTest: false });
  }

  writeLine(line: string): void {
    if (!TAP_LINE.test(line)) return;
    this.#charCount += line.length + 1;
    if (this.#charCount > MAX_STREAM_CHARS) {
      this.#parser = undefined;
      this.#records = [];
    }
    this.#hasVersion ||= line.startsWith("TAP version ");
    this.#hasPlan ||= line.startsWith("1..");
    if (/^(?:not )?ok /.test(line)) this.#firstTestLine ??= line;
    this.#parser?.write(`${line}\n`);
  }

  finish(): ParsedRun {
    this.#parser?.end();
    // Without a version or a plan, lines that start with "ok" are ordinary output.
    const records = this.#hasVersion || this.#hasPlan ? this.#records : [];
    return { firstTestLine: this.#firstTestLine, records };
  }

  /** tape, unlike the other producers that print a version, puts no dash between a point's number and its name. */
  #isTapeStream(): boolean {
    return this.#hasVersion && !/^(?:not )?ok \d+ - /.test(this.#firstTestLine ?? "");
  }

  #addTest({ file, titles }: Scope, name: string, status: TestStatus, output?: string): TestRecord {
    const allTitles = [file ? "" : this.#options.title, ...titles, name || "(unnamed)"];
    const record: TestRecord = { type: "test", file, titles: allTitles, status, output };
    this.#records.push(record);
    return record;
  }

  /** Returns the path of the test file, if the subtest or point `name` represents a file and not a test. */
  #getTestFile(scope: Scope, name: string): string | undefined {
    if (scope.file || scope.isInTest || !SOURCE_FILE_NAME.test(name)) return undefined;
    return this.#options.findFile(name) ?? name;
  }

  #observeParser(parser: Parser, scope: Scope): void {
    let tapeTestName: string | undefined;
    let failedTest: TestRecord | undefined;
    let subtest: { parser: Parser; recordCount: number } | undefined;

    parser.on("child", (child: Parser) => {
      subtest = { parser: child, recordCount: this.#records.length };
      const file = this.#getTestFile(scope, child.name);
      const testScope = { file: scope.file, titles: [...scope.titles, child.name], isInTest: true };
      this.#observeParser(child, file ? { file, titles: [], isInTest: false } : testScope);
    });

    parser.on("comment", (comment: string) => {
      const text = comment.replace(/^# ?/, "").trimEnd();
      if (!this.#isTapeStream() || parser.parent) {
        // Test::More explains a failure in the comments that follow it.
        if (failedTest) failedTest.output = appendOutputLine(failedTest.output, text);
      } else if (text.startsWith("SKIP ")) this.#addTest(scope, text.slice("SKIP ".length), "skipped");
      else tapeTestName = text.replace(/^TODO /, "");
    });

    parser.on("assert", (point: Result) => {
      const closedSubtest = subtest;
      subtest = undefined;
      failedTest = undefined;
      const status = getStatus(point);
      const failures = [...(closedSubtest?.parser.failures ?? []), point].filter((failure) => "ok" in failure);
      const output = status === "failed" ? (failures as Result[]).map(formatFailure).join("\n") : undefined;
      const isTapeAssertion = tapeTestName !== undefined && this.#isTapeStream();
      const avaError = status === "failed" ? matchAvaError(point) : undefined;
      const file = this.#getTestFile(scope, point.name);
      if (isTapeAssertion) this.#addTest(scope, tapeTestName ?? "", status, output);
      else if (avaError) {
        const { path } = avaError;
        this.#records.push({ type: "loadError", file: path && this.#options.findFile(path), output: output ?? "" });
      } else if (file) {
        const hasTests = closedSubtest !== undefined && this.#records.length > closedSubtest.recordCount;
        if (output && !hasTests) this.#records.push({ type: "loadError", file, output });
      } else if (closedSubtest || !scope.isInTest || status === "skipped") {
        const record = this.#addTest(scope, point.name, status, output);
        if (status === "failed") failedTest = record;
      }
    });
  }
}

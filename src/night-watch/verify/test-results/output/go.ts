// Parses the output of `go test -v`. A package's name follows its tests, in a summary line.
import { ignoreErrors } from "../../../../util/errors.ts";
import type { ResultRecord, TestStatus } from "../protocol.ts";
import { appendOutputLine, type LineParser, type ParsedRun } from "./parser.ts";

const EVENT_LINE = /^=== (RUN|PAUSE|CONT|NAME) +(\S+)$/;
/** Not anchored at the start, because a test's own output may lack a final newline. */
const RESULT_LINE = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/;
const SUMMARY_LINE = /^(ok {2}|FAIL)\t(\S+)(?:\t.*| (\[(?:build|setup) failed\]))$/;
const BUILD_HEADER_LINE = /^# (\S+)(?: \[\S+\])?$/;
const DIAGNOSTIC_LINE = /^(\S+\.go):\d+/;
const STATUSES: Record<string, TestStatus> = { PASS: "passed", FAIL: "failed", SKIP: "skipped" };

interface GoTest {
  status?: TestStatus;
  isPaused?: boolean;
  output?: string;
}

export class GoParser implements LineParser {
  readonly #runs: ParsedRun[] = [];
  /** `go test -json` interleaves packages, so each package's output has its own parser. */
  readonly #jsonParsers = new Map<string, GoParser>();
  readonly #buildOutputs = new Map<string, string>();
  /** The package whose compiler output is being printed. */
  #buildPackage: string | undefined;
  #tests = new Map<string, GoTest>();
  readonly #activeTopLevelTests = new Set<string>();
  #currentTest: GoTest | undefined;
  #firstTestLine: string | undefined;
  #panicOutput: string | undefined;
  /** Whether a test is printing the output of a `go test` that it spawned. */
  #isInNestedRun = false;

  parseLine(line: string): boolean {
    if (/^\{"(?:Time|ImportPath)":/.test(line) && this.#parseJsonEvent(line)) return true;
    const event = EVENT_LINE.exec(line);
    const result = RESULT_LINE.exec(line);
    const summary = SUMMARY_LINE.exec(line);
    if (event) this.#onTestEvent(event[1] ?? "", event[2] ?? "", line);
    else if (result) this.#onTestResult(result[1] ?? "", result[2] ?? "");
    else if (summary && this.#isInNestedRun) this.#isInNestedRun = false;
    else if (summary) this.#endPackage(summary[2] ?? "", summary[1] === "FAIL", summary[3]);
    else this.#onOutput(line);
    return summary !== null || this.#activeTopLevelTests.size > 0;
  }

  finish(): ParsedRun[] {
    return [...this.#runs, ...[...this.#jsonParsers.values()].flatMap((parser) => parser.finish())];
  }

  #parseJsonEvent(line: string): boolean {
    const event = ignoreErrors(() => JSON.parse(line));
    if (typeof event?.Output !== "string") return false;
    const [packageName = ""] = String(event.Package ?? event.ImportPath).split(" ");
    const parser = this.#jsonParsers.get(packageName) ?? new GoParser();
    this.#jsonParsers.set(packageName, parser);
    parser.parseLine(event.Output.trimEnd());
    return true;
  }

  #onTestEvent(event: string, name: string, line: string): void {
    const isTopLevel = !name.includes("/");
    // Top-level tests start one at a time, so one that starts during another belongs to a nested run.
    if (event === "RUN" && isTopLevel && this.#activeTopLevelTests.size > 0) this.#isInNestedRun = true;
    if (this.#isInNestedRun) return;
    this.#firstTestLine ??= line;
    // With -count, a test runs several times, and one failure decides its status.
    if (event === "RUN" && this.#tests.get(name)?.status !== "failed") this.#tests.set(name, {});
    this.#currentTest = this.#tests.get(name);
    if (!this.#currentTest) return;
    this.#currentTest.isPaused = event === "PAUSE";
    if (event === "PAUSE") this.#activeTopLevelTests.delete(name);
    else if (isTopLevel && event !== "NAME") this.#activeTopLevelTests.add(name);
  }

  #onTestResult(result: string, name: string): void {
    const test = this.#tests.get(name);
    if (this.#activeTopLevelTests.delete(name)) this.#isInNestedRun = false;
    if (!test || this.#isInNestedRun) return;
    if (test.status !== "failed") test.status = STATUSES[result];
    if (test.status !== "failed") test.output = undefined;
    // The message of a panic follows the result line.
    this.#currentTest = test.status === "failed" ? test : undefined;
  }

  #onOutput(line: string): void {
    if (/^(?:PASS|FAIL|exit status \d+)$/.test(line)) return;
    if (this.#currentTest) this.#currentTest.output = appendOutputLine(this.#currentTest.output, line.trim());
    if (this.#panicOutput !== undefined || line.startsWith("panic: ")) {
      this.#panicOutput = appendOutputLine(this.#panicOutput, line);
    }
    const isDiagnostic = DIAGNOSTIC_LINE.test(line) || line.startsWith("\t");
    if (!isDiagnostic)
      this.#buildPackage =
        BUILD_HEADER_LINE.exec(line)?.[1] ?? (line.startsWith("# [") ? this.#buildPackage : undefined);
    else if (this.#buildPackage) {
      this.#buildOutputs.set(this.#buildPackage, appendOutputLine(this.#buildOutputs.get(this.#buildPackage), line));
    }
  }

  #endPackage(packageName: string, hasFailed: boolean, buildFailure: string | undefined): void {
    const records: ResultRecord[] = [];
    for (const [name, { status, isPaused, output }] of this.#tests) {
      // A test with no result either ended the process or, if it is paused, never ran.
      if (status === undefined && (isPaused || !hasFailed)) continue;
      records.push({ type: "test", titles: [packageName, name], status: status ?? "failed", output });
    }
    if (hasFailed && records.length === 0) {
      // The error may be in a package that this one imports.
      const buildOutput = this.#buildOutputs.get(packageName) ?? [...this.#buildOutputs.values()].at(-1);
      const details = (buildFailure ? buildOutput : this.#panicOutput) ?? "";
      const file = buildFailure && DIAGNOSTIC_LINE.exec(details)?.[1];
      records.push({ type: "loadError", file, output: `FAIL ${packageName} ${buildFailure ?? ""}\n${details}` });
    }
    this.#runs.push({ firstTestLine: this.#firstTestLine, records });
    this.#tests = new Map();
    this.#activeTopLevelTests.clear();
    this.#currentTest = undefined;
    this.#firstTestLine = undefined;
    this.#panicOutput = undefined;
  }
}

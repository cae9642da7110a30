// Parses the output of `cargo test`. `cargo test --quiet` prints no test names, so it yields no results.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ResultRecord, TestStatus } from "../protocol.ts";
import { appendOutputLine, type LineParser, type ParsedRun } from "./parser.ts";

const BINARY_LINE = /^ +Running (unittests )?(.+) \(.*\/([^/]+)-[0-9a-f]{16}\)$/;
/** `cargo test --verbose` prints the binary's command line in place of its source file. */
const VERBOSE_BINARY_LINE = /^ +Running `\S*\/([^/\s]+)-[0-9a-f]{16}[ `]/;
const DOC_TESTS_LINE = /^ +Doc-tests (\S+)$/;
const START_LINE = /^running \d+ tests?$/;
const TEST_LINE = /^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\.(?: (.*))?$/;
const STATUS_TEXT = /^(ok|FAILED|ignored)(?:$|, )/;
const CAPTURED_OUTPUT_LINE = /^---- (.+) stdout ----$/;
const SUMMARY_LINE = /^test result: \w+\. \d+ passed; \d+ failed/;
/** If a test binary crashes, cargo prints this message and the summary is missing. */
const CRASH_MESSAGE = "error: test failed, to rerun pass";
const STATUSES: Record<string, TestStatus> = { ok: "passed", FAILED: "failed", ignored: "skipped" };

type TestRecord = Extract<ResultRecord, { type: "test" }>;

interface BinaryRun extends ParsedRun {
  tests: Map<string, TestRecord>;
  /** With --nocapture, a test's output separates its name from its status. */
  pendingName?: string;
  /** The test whose captured output is being printed. */
  failedTest?: TestRecord;
  /** The number of test binaries that a test has spawned and that have not yet printed their summary. */
  nestingDepth: number;
}

export class CargoParser implements LineParser {
  readonly #projectRoot: string;
  readonly #runs: ParsedRun[] = [];
  #target: { title: string; file?: string } | undefined;
  #run: BinaryRun | undefined;
  #compilerOutput: string | undefined;

  constructor(projectRoot: string) {
    this.#projectRoot = projectRoot;
  }

  parseLine(line: string): boolean {
    if (this.#run) {
      this.#parseRunLine(this.#run, line);
      return true;
    }
    if (this.#target && START_LINE.test(line)) {
      this.#run = { records: [], tests: new Map(), nestingDepth: 0 };
      this.#runs.push(this.#run);
      this.#compilerOutput = undefined;
      return true;
    }
    this.#parseTargetLine(line);
    this.#parseCompilerLine(line);
    return false;
  }

  finish(): ParsedRun[] {
    return this.#runs;
  }

  /** cargo prints paths relative to a package or workspace, which need not be the project root. */
  #findProjectFile(path: string | undefined): string | undefined {
    return path && existsSync(join(this.#projectRoot, path)) ? path : undefined;
  }

  #parseTargetLine(line: string): void {
    const [, unitTests, path, binaryName] = BINARY_LINE.exec(line) ?? [];
    const [, crateName] = DOC_TESTS_LINE.exec(line) ?? [];
    const [, verboseBinaryName] = VERBOSE_BINARY_LINE.exec(line) ?? [];
    if (crateName) this.#target = { title: `${crateName} (doc)` };
    else if (verboseBinaryName) this.#target = { title: verboseBinaryName };
    // A unit test is in any module of the crate, and cargo prints only the crate's root file.
    else if (unitTests) this.#target = { title: `${binaryName} (${path})` };
    else if (path) {
      const file = this.#findProjectFile(path);
      this.#target = { title: file ? "" : path, file };
    }
  }

  #parseCompilerLine(line: string): void {
    if (line.startsWith("error: could not compile ")) {
      const output = appendOutputLine(this.#compilerOutput, line);
      const file = this.#findProjectFile(/^ *--> (.+?):\d+:\d+$/m.exec(output)?.[1]);
      this.#runs.push({ records: [{ type: "loadError", file, output, isCompilerError: true }] });
      this.#compilerOutput = undefined;
    } else if (this.#compilerOutput !== undefined || /^error(?:\[E\d+\])?: /.test(line)) {
      this.#compilerOutput = appendOutputLine(this.#compilerOutput, line);
    }
  }

  #parseRunLine(run: BinaryRun, line: string): void {
    if (START_LINE.test(line)) run.nestingDepth++;
    else if (run.nestingDepth > 0) run.nestingDepth -= SUMMARY_LINE.test(line) ? 1 : 0;
    else if (SUMMARY_LINE.test(line)) this.#endRun();
    else if (!run.failedTest && line.includes(CRASH_MESSAGE)) {
      this.#parseTestLine(run, line);
      if (run.pendingName) this.#addTest(run, run.pendingName, "failed");
      this.#endRun();
    } else if (CAPTURED_OUTPUT_LINE.test(line) || line === "failures:") {
      run.failedTest = run.tests.get(CAPTURED_OUTPUT_LINE.exec(line)?.[1] ?? "");
    } else if (run.failedTest) run.failedTest.output = appendOutputLine(run.failedTest.output, line);
    else this.#parseTestLine(run, line);
  }

  #parseTestLine(run: BinaryRun, line: string): void {
    const [, startedName, textAfterName = ""] = TEST_LINE.exec(line) ?? [];
    if (startedName) run.firstTestLine ??= line;
    const name = startedName ?? run.pendingName;
    const status = STATUSES[STATUS_TEXT.exec(startedName ? textAfterName : line)?.[1] ?? ""];
    run.pendingName = status ? undefined : name;
    if (name && status) this.#addTest(run, name, status);
  }

  #endRun(): void {
    this.#run = undefined;
    this.#target = undefined;
  }

  #addTest(run: BinaryRun, name: string, status: TestStatus): void {
    const titles = [this.#target?.title ?? "", name.replace(/(?: -)? \(line \d+\)/, "")];
    const record: TestRecord = { type: "test", file: this.#target?.file, titles, status };
    run.tests.set(name, record);
    run.records.push(record);
  }
}

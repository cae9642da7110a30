import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { sanitizeText } from "../../../text/sanitize.ts";
import { truncateEnd } from "../../../text/truncate.ts";
import { ignoreNotFound } from "../../../util/errors.ts";
import { isPathInside } from "../../../util/paths.ts";
import { MAX_OUTPUT_CHARS, type ResultRecord, type TestStatus } from "./protocol.ts";

export interface TestResult {
  /**
   * Stable across runs and across copies of the project: includes the suite path and, where known, the file; never an
   * absolute path, a line number, a duration or a test ordinal.
   */
  name: string;
  status: TestStatus;
  /** Relative to `projectRoot`, where the runner reports it. */
  file?: string;
  /** Failure message, at most 2,000 characters. */
  output?: string;
}

export interface TestReport {
  tests: TestResult[];
  /** Files or packages that failed to build, import or load. These are not tests. */
  loadErrors: {
    file?: string;
    output: string;
    /** Set if a command that reports no tests, such as `cargo clippy`, prints the same error. */
    isCompilerError?: boolean;
  }[];
}

/** Results with the same name are merged into the one whose status has the highest precedence. */
const STATUS_PRECEDENCE: Record<TestStatus, number> = { skipped: 0, passed: 1, failed: 2 };

function formatOutput(output: string): string {
  return truncateEnd(sanitizeText(output).trim(), MAX_OUTPUT_CHARS);
}

/** Builds a report in which every test name is unique and independent of the location of `projectRoot`. */
export function buildTestReport(records: ResultRecord[], projectRoot: string): TestReport {
  // Most runners resolve symbolic links in the paths that they report.
  const roots = [ignoreNotFound(() => realpathSync(projectRoot)) ?? projectRoot, resolve(projectRoot)];
  const rootPattern = new RegExp(
    `(?:file://)?(?:${roots.map((root) => RegExp.escape(root)).join("|")})(?![\\w-])`,
    "g",
  );
  const getRelativePath = (file: string): string | undefined => {
    const path = resolve(projectRoot, file);
    const root = roots.find((candidate) => isPathInside(path, candidate));
    return root && relative(root, path);
  };

  const tests = new Map<string, TestResult>();
  const loadErrors = new Map<string, TestReport["loadErrors"][number]>();
  for (const record of records) {
    const file = record.file && getRelativePath(record.file);
    const location = file ? { file } : {};
    // The worker reads this output in its workspace, and must not be sent to the copy in which the tests ran.
    const output = formatOutput((record.output ?? "").replace(rootPattern, "."));
    if (record.type === "loadError") {
      loadErrors.set(`${file}\0${output}`, { ...location, output, isCompilerError: record.isCompilerError });
      continue;
    }
    const { status, titles } = record;
    const name = sanitizeText([file, ...titles].filter(Boolean).join(" > "))
      .replace(rootPattern, ".")
      .replaceAll("\n", " ");
    const previous = tests.get(name);
    if (previous && STATUS_PRECEDENCE[previous.status] >= STATUS_PRECEDENCE[status]) continue;
    tests.set(name, { name, status, ...location, ...(status === "failed" && output ? { output } : {}) });
  }
  return { tests: [...tests.values()], loadErrors: [...loadErrors.values()] };
}

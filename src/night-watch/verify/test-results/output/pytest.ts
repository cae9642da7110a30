// Reads the JUnit report of a pytest that did not load pytest_plugin.py, as in `PYTHONPATH=src pytest`.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { XMLParser } from "fast-xml-parser";
import { ignoreErrors } from "../../../../util/errors.ts";
import { MAX_OUTPUT_CHARS, type ResultRecord } from "../protocol.ts";
import type { LineParser, ParsedRun } from "./parser.ts";

export const JUNIT_FILE = "pytest.xml";

const FAILURE_SECTION_LINE = /^=+ (?:FAILURES|ERRORS|PASSES) =+$/;
const SUMMARY_LINE = /^(?:=+ )?(?:\d+ \w+|no tests ran).* in [\d.]+s\b/;

interface Failure {
  message?: string;
  "#text"?: string;
}

interface TestCase {
  classname: string;
  name: string;
  failure?: Failure[];
  error?: Failure[];
  skipped?: unknown;
}

function parseTestCases(xml: string): TestCase[] {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: "",
    parseTagValue: false,
    htmlEntities: true,
    isArray: (tagName): boolean => ["testcase", "failure", "error"].includes(tagName),
  });
  return parser.parse(xml).testsuites.testsuite.testcase ?? [];
}

/** Splits a dotted name such as "tests.test_math.TestAdd" into the module's file and the enclosing classes. */
function splitDottedName(dottedName: string, projectRoot: string): { file?: string; titles: string[] } {
  const parts = dottedName.split(".");
  for (let length = parts.length; length > 0; length--) {
    const file = `${parts.slice(0, length).join("/")}.py`;
    if (existsSync(join(projectRoot, file))) return { file, titles: parts.slice(length) };
  }
  return { titles: [dottedName] };
}

function convertTestCase(testCase: TestCase, projectRoot: string): ResultRecord[] {
  const { classname, name, skipped } = testCase;
  const failure = testCase.failure?.[0] ?? testCase.error?.[0];
  const { file, titles } = splitDottedName(classname || name, projectRoot);
  // A test case with no class name is a module that failed to import or was skipped as a whole.
  if (!classname) {
    return failure ? [{ type: "loadError", file, output: (failure["#text"] ?? "").slice(-MAX_OUTPUT_CHARS) }] : [];
  }
  const outcome = skipped === undefined ? "passed" : "skipped";
  const status = failure ? "failed" : outcome;
  return [{ type: "test", file, titles: [...titles, name], status, output: failure?.message }];
}

export class PytestParser implements LineParser {
  readonly #reportPath: string;
  readonly #projectRoot: string;
  readonly #runs: ParsedRun[] = [];
  /** These sections repeat the output of tests, which may include that of a nested runner. */
  #isInFailureSection = false;

  constructor(reportDirectory: string, projectRoot: string) {
    this.#reportPath = join(reportDirectory, JUNIT_FILE);
    this.#projectRoot = projectRoot;
  }

  parseLine(line: string): boolean {
    if (FAILURE_SECTION_LINE.test(line)) this.#isInFailureSection = true;
    else if (SUMMARY_LINE.test(line)) {
      this.#isInFailureSection = false;
      // The command's next pytest session would overwrite the report.
      this.#consumeReport();
    }
    return this.#isInFailureSection;
  }

  finish(): ParsedRun[] {
    this.#consumeReport();
    return this.#runs;
  }

  #consumeReport(): void {
    const testCases = ignoreErrors(() => parseTestCases(readFileSync(this.#reportPath, "utf8")));
    if (!testCases) return;
    rmSync(this.#reportPath, { force: true });
    this.#runs.push({ records: testCases.flatMap((testCase) => convertTestCase(testCase, this.#projectRoot)) });
  }
}

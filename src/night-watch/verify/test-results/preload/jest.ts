// jest passes each file's result to `addResult` of @jest/test-result, whichever reporters are selected.
import type Module from "node:module";
import type { TestStatus } from "../protocol.ts";
import { beginRun, formatError, ignoreFailure, writeRecord } from "./recorder.ts";

interface FileResult {
  testFilePath: string;
  displayName?: { name: string };
  testExecError?: unknown;
  failureMessage?: string | null;
  testResults: { ancestorTitles: string[]; title: string; status: string; failureMessages: string[] }[];
}

function recordFileResult(result: FileResult): void {
  const file = result.testFilePath;
  if (result.testExecError) {
    writeRecord({ type: "loadError", file, output: result.failureMessage ?? formatError(result.testExecError) });
  }
  for (const test of result.testResults) {
    const titles = [result.displayName?.name ?? "", ...test.ancestorTitles, test.title];
    const status: TestStatus = test.status === "passed" || test.status === "failed" ? test.status : "skipped";
    writeRecord({ type: "test", file, titles, status, output: test.failureMessages.join("\n") });
  }
}

/** Replaces the exports of `testResultModule`, whose properties are not configurable, with an observed copy. */
export function instrumentJest(testResultModule: Module): void {
  const original = testResultModule.exports;
  const overrides = {
    // The scheduler calls this function before it starts any test or worker process.
    makeEmptyAggregatedTestResult(): unknown {
      beginRun("jest");
      return original.makeEmptyAggregatedTestResult();
    },
    addResult(aggregatedResult: unknown, result: FileResult): unknown {
      if (beginRun("jest")) ignoreFailure(() => recordFileResult(result));
      return original.addResult(aggregatedResult, result);
    },
  };
  const descriptors = { ...Object.getOwnPropertyDescriptors(original), ...Object.getOwnPropertyDescriptors(overrides) };
  testResultModule.exports = Object.defineProperties({}, descriptors);
}

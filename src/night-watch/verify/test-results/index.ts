// Collects per-test results from a command without configuration. JavaScript runners and pytest are instrumented
// through environment variables and write records to a file. TAP, go and cargo are parsed from the command's output.
import { installInstrumentation } from "./instrumentation.ts";
import { assignsNodeOptions } from "./node-shim.ts";
import { createOutputParser } from "./output/index.ts";
import { readResultFile } from "./records.ts";
import { buildTestReport, type TestReport } from "./report.ts";

export type { TestReport, TestResult } from "./report.ts";

export interface TestResultCollector {
  /** The environment in which to run the command. */
  env: NodeJS.ProcessEnv;
  /** Receives the command's merged stdout and stderr, chunk by chunk; memory stays bounded. */
  write(chunk: Buffer): void;
  /** Call after the command has exited. */
  finish(): Promise<TestReport>;
}

export function createTestResultCollector(options: {
  command: string;
  env: NodeJS.ProcessEnv;
  projectRoot: string;
  /** An empty writable directory outside the project. */
  reportDirectory: string;
}): TestResultCollector {
  const { command, projectRoot, reportDirectory } = options;
  const outputParser = createOutputParser({ projectRoot, reportDirectory });
  return {
    env: installInstrumentation(options.env, reportDirectory, assignsNodeOptions(command, projectRoot)),
    write: outputParser.write,
    async finish(): Promise<TestReport> {
      const { records, printedLines } = await readResultFile(reportDirectory);
      // What an instrumented runner printed is either its own TAP reporter or a nested runner's output.
      const parsedRuns = outputParser.finish().filter(({ firstTestLine }) => !printedLines.has(firstTestLine ?? ""));
      return buildTestReport([...records, ...parsedRuns.flatMap((run) => run.records)], projectRoot);
    },
  };
}

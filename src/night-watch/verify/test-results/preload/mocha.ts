// mocha supports one reporter only, so this module listens to the runner's events beside that reporter.
import type { EventEmitter } from "node:events";
import type { TestStatus } from "../protocol.ts";
import { beginRun, endRun, formatError, ignoreFailure, writeRecord } from "./recorder.ts";

interface Runnable {
  type?: string;
  file?: string;
  titlePath(): string[];
}

interface Mocha {
  suite: EventEmitter;
  run(...args: unknown[]): EventEmitter;
  loadFilesAsync?(...args: unknown[]): Promise<unknown>;
}

function recordResult(runnable: Runnable, status: TestStatus, error?: unknown): void {
  ignoreFailure(() => {
    const { file, type } = runnable;
    const output = status === "failed" ? formatError(error) : "";
    // mocha reports a failed hook or an uncaught error like a test, but a successful run has no test of that name.
    if (status === "failed" && type !== "test") writeRecord({ type: "loadError", file, output });
    else writeRecord({ type: "test", file, titles: runnable.titlePath(), status, output });
  });
}

export function instrumentMocha({ prototype }: { prototype: Mocha }): void {
  const { run, loadFilesAsync } = prototype;
  prototype.run = function (...args): EventEmitter {
    if (!beginRun(this)) return run.apply(this, args);
    return run
      .apply(this, args)
      .on("pass", (test) => recordResult(test, "passed"))
      .on("pending", (test) => recordResult(test, "skipped"))
      .on("fail", (runnable, error) => recordResult(runnable, "failed", error))
      .prependListener("end", () => endRun(this));
  };
  if (!loadFilesAsync) return;
  prototype.loadFilesAsync = function (...args): Promise<unknown> {
    if (!beginRun(this)) return loadFilesAsync.apply(this, args);
    let file: string | undefined;
    this.suite.on("pre-require", (_context, path) => {
      file = path;
    });
    return loadFilesAsync.apply(this, args).catch((error) => {
      ignoreFailure(() => writeRecord({ type: "loadError", file, output: formatError(error) }));
      endRun(this);
      throw error;
    });
  };
}

// What verification needs from the supervisor.

import type { VerificationCopy } from "../isolation/verification-copy.ts";
import type { Workspace } from "../isolation/workspace.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { ManifestStore } from "../state/manifest-store.ts";
import type { ProgressWriter } from "../state/progress.ts";
import type { ScriptResult } from "../state/rounds.ts";
import type { SecretScanner } from "./secrets.ts";
import type { TestReport } from "./test-results/index.ts";

export interface ScriptOptions {
  /** The prefix of the log file's name. */
  kind: "criteria" | "proof" | "metric" | "setup" | "commit";
  /** The workspace or the verification copy. */
  root: string;
  /** Relative to `root`. By default, the counterpart of the directory in which the task was started. */
  directory?: string;
  timeoutMs: number;
  signal: AbortSignal;
  collectsTestResults?: boolean;
}

export interface ScriptRun {
  result: ScriptResult;
  /** Empty unless `collectsTestResults` was set. */
  report: TestReport;
}

export interface VerificationContext {
  task: TaskDirectory;
  store: ManifestStore;
  progress: ProgressWriter;
  workspace: Workspace;
  verificationCopy: VerificationCopy;
  secrets: SecretScanner;
  runner: { runScript(script: string, options: ScriptOptions): Promise<ScriptRun> };
}

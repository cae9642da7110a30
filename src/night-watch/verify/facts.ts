// The input of the verification rules.

import type { ScriptRun } from "./context.ts";
import type { ClassifiedChange } from "./split-work.ts";

export type FurtherRun =
  | "regression"
  /** The regression run again, but with the test changes that the worker declared. */
  | "partialRegression"
  /** The baseline again. A test whose name is not the same twice, such as one with a random value, cannot be missed. */
  | "repeatedBaseline"
  | "failBefore"
  | "withoutChangedFiles";

export interface VerificationFacts {
  changes: readonly ClassifiedChange[];
  runs: { baseline: ScriptRun; candidate: ScriptRun } & Partial<Record<FurtherRun, ScriptRun>>;
  /** Whether the worker listed the path in `intended`. */
  isDeclared(path: string): boolean;
  hasMetric: boolean;
}

// Runs the criteria on the combinations of original and new files that `selectNextRun` asks for.

import { matchesAnyPath } from "../git/paths.ts";
import { getMetric } from "../state/metric.ts";
import type { Snapshot } from "../state/rounds.ts";
import type { ScriptRun, VerificationContext } from "./context.ts";
import type { CriteriaRunner } from "./criteria-runner.ts";
import { type Decision, decideVerification, selectNextRun } from "./decide.ts";
import type { FurtherRun, VerificationFacts } from "./facts.ts";
import { hasPassed } from "./run-results.ts";
import { type ClassifiedChange, isTestChange, listCriteriaPaths, type WorkSplit } from "./split-work.ts";

export interface Submission {
  base: Snapshot;
  snapshot: Snapshot;
  split: WorkSplit;
  /** The passing run of the criteria on `snapshot`. */
  candidate: ScriptRun;
}

export async function verifyWork(
  context: VerificationContext,
  criteria: CriteriaRunner,
  { base, snapshot, split, candidate }: Submission,
): Promise<Decision> {
  const { config, intended } = context.store.manifest;
  const isDeclared = (path: string): boolean => matchesAnyPath(intended, path);
  const baseline = await criteria.runOnce("baseline", base);
  const facts: VerificationFacts = {
    changes: split.changes,
    runs: { baseline, candidate },
    isDeclared,
    hasMetric: getMetric(config) !== undefined,
  };
  // A failure on the base is never reused for another candidate, because its cause may be outside the project.
  const runOnBase = (): Promise<ScriptRun> => criteria.runOnce(`base for ${snapshot.tree}`, base);

  const criteriaPaths = listCriteriaPaths(context.store.manifest);
  // The criteria cannot run without a new test file that they name, so the regression run keeps that file.
  const isRevertedTest = (change: ClassifiedChange): boolean =>
    isTestChange(change) && !(change.kind === "test" && change.isAdded && criteriaPaths.has(change.path));

  const execute = async (name: FurtherRun): Promise<ScriptRun> => {
    switch (name) {
      case "regression": {
        const tree = await split.revertChanges(isRevertedTest);
        if (tree === snapshot.tree) return candidate;
        if (tree === base.tree && hasPassed(baseline)) return baseline;
        return criteria.runOnce(name, { ...snapshot, tree });
      }
      case "partialRegression": {
        const tree = await split.revertChanges((change) => isRevertedTest(change) && !isDeclared(change.path));
        return criteria.runOnce(name, { ...snapshot, tree });
      }
      case "repeatedBaseline":
        return runOnBase();
      case "failBefore": {
        const tree = await split.revertChanges(({ kind }) => kind === "source" || kind === "documentation");
        if (tree === base.tree) return hasPassed(baseline) ? baseline : runOnBase();
        return criteria.runOnce(`${name} for ${snapshot.tree}`, { tree });
      }
      case "withoutChangedFiles":
        return criteria.runOnce(name, { ...snapshot, tree: await split.removeChangedSource() });
    }
  };
  for (let name = selectNextRun(facts); name; name = selectNextRun(facts)) facts.runs[name] = await execute(name);
  return decideVerification(facts);
}

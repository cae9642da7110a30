// Verifies DONE work on its new base after a clean `resume --rebase`. It is a round with no worker and no reviewer.

import { createDirectory } from "../../util/files.ts";
import { selectDescription } from "../report/change-description.ts";
import { findResultRound } from "../report/warnings.ts";
import { type CompletedRound, isCompleted, isSameSnapshot } from "../state/rounds.ts";
import { NO_USAGE } from "../state/usage.ts";
import { findCheckFailure } from "../verify/check-report.ts";
import { type CommitResult, commitRound } from "./commit.ts";
import { runChecks } from "./run-checks.ts";
import type { TaskContext } from "./task-context.ts";

/** Nothing is stored until the round is complete, so after a crash the whole step is repeated. */
export async function checkRebasedWork(context: TaskContext): Promise<void> {
  const { task, store, workspace, secrets, stopSignal } = context;
  const { rounds, plan, config, latest } = store.manifest;
  const startedAt = Date.now();
  const base = await workspace.takeSnapshot();
  const checkReport = await runChecks(context, base, stopSignal);
  if (stopSignal.aborted) return;
  const { snapshot } = checkReport;
  const checkFailure = findCheckFailure(checkReport);
  const description = secrets.redact(selectDescription(rounds.filter(isCompleted)));
  const { failure: commitFailure, ...committed }: CommitResult = checkFailure
    ? {}
    : await commitRound(context, snapshot, description);
  const failure = checkFailure ?? commitFailure;
  const reason = config.criteria ? "The work was rebased, and the criteria hold." : "The work was rebased.";
  const round: CompletedRound = {
    n: rounds.length + 1,
    isRebaseCheck: true,
    ...(failure ? { state: "FAIL", ...failure } : { state: "PASS", cause: "verified", reason }),
    ...committed,
    startedAt,
    endedAt: Date.now(),
    base,
    end: snapshot,
    changed: !isSameSnapshot(base, snapshot),
    report: "",
    usage: { worker: NO_USAGE, reviewer: NO_USAGE },
    interruptedSteps: [],
    criteria: checkReport.criteria?.run.result,
    // A plan's checks compare with its last accepted item, so they show nothing new about the work.
    evidence: plan ? findResultRound(store.manifest)?.evidence : checkReport.evidence,
    warnings: plan ? [] : checkReport.warnings,
    hasDeclaredExceptions: checkReport.violations.some(({ isDeclared }) => isDeclared),
    declaredIgnoredPaths: await workspace.listDeclaredIgnoredPaths(snapshot),
  };
  createDirectory(task.getRoundFilePath(round.n));
  store.saveRound(round, { latest: failure ? latest : snapshot });
}

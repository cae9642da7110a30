import { formatSingleLine } from "../../text/sanitize.ts";
import type { TaskProgress } from "../state/directory.ts";
import { formatPhase, formatRoundLine, isWaiting, MAX_LINE_CHARS } from "./status.ts";
import { formatVerdictStatus, type TaskView } from "./task-view.ts";
import { findCriteriaError } from "./warnings.ts";

/** Returns a function that takes successive views of a task and returns the log lines added since its last call. */
export function createProgressLog(firstRound = 1): (view: TaskView) => string[] {
  const printedKeys = new Set<string>();
  let previousStepCount = 0;
  let previousReply = "";
  const emitOnce = (key: string, line: string): string[] => {
    if (printedKeys.has(key)) return [];
    printedKeys.add(key);
    return [line];
  };

  const formatNewActivity = ({ steps, stepCount, lastWords: reply }: TaskProgress): string[] => {
    // A restarted supervisor resets `stepCount` to zero.
    const newStepCount = stepCount < previousStepCount ? stepCount : stepCount - previousStepCount;
    const lines = newStepCount > 0 ? steps.slice(-newStepCount).map((step) => `  ${step}`) : [];
    if (reply && reply !== previousReply) lines.push(`  reply: ${formatSingleLine(reply, MAX_LINE_CHARS)}`);
    previousStepCount = stepCount;
    previousReply = reply;
    return lines;
  };

  return ({ manifest, rounds, progress }) => [
    ...[findCriteriaError(manifest)].flatMap((warning) => (warning ? emitOnce("criteria error", warning) : [])),
    ...rounds
      .slice(firstRound - 1)
      .flatMap((round) => [
        ...emitOnce(`${round.n} begins`, `Round ${round.n} begins.`),
        ...(progress && round.n === rounds.length ? formatNewActivity(progress) : []),
        ...round.verdicts.flatMap((verdict, index) =>
          emitOnce(
            `${round.n}.${index}`,
            `  review ${formatVerdictStatus(verdict)}: ${formatSingleLine(verdict.notes, MAX_LINE_CHARS)}`,
          ),
        ),
        ...(round.endedAt === undefined ? [] : emitOnce(`${round.n} ends`, formatRoundLine(round))),
      ]),
    ...(progress && (isWaiting(progress) || progress.phase === "waiting")
      ? emitOnce(`wait ${progress.until}`, `  ${formatPhase(progress, manifest)}`)
      : []),
  ];
}

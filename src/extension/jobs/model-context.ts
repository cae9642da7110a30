// Tracks which job output the model's context already contains, so that it is not sent again. The state is in memory,
// so it is lost on a reload, a compaction or a branch change. Only the output of match and prompt wakes is restored.
import type { Job } from "../../jobs/job.ts";
import { type JobOutput, listMatchPrefixes } from "../../jobs/output.ts";
import { isFailureLine } from "../../text/excerpt.ts";

const MAX_TRACKED_JOBS = 200;
const MAX_TRACKED_CHARS = 20_000;

interface ShownOutput {
  /** The end of the log when output was last shown. */
  position: number;
  /** The end of all output that was shown. */
  text: string;
}

export class ModelContext {
  /** By process marker, least recently shown first. */
  readonly #shownOutputs = new Map<string, ShownOutput>();

  clear(): void {
    this.#shownOutputs.clear();
  }

  recordOutput({ mark }: Job, { text, end }: Pick<JobOutput, "text" | "end">): void {
    const shown = this.#shownOutputs.get(mark) ?? { position: 0, text: "" };
    this.#shownOutputs.delete(mark);
    this.#shownOutputs.set(mark, {
      position: Math.max(shown.position, end),
      text: `${shown.text}\n${text}`.slice(-MAX_TRACKED_CHARS),
    });
    for (const oldMark of [...this.#shownOutputs.keys()].slice(0, -MAX_TRACKED_JOBS))
      this.#shownOutputs.delete(oldMark);
  }

  getShownPosition({ mark }: Job): number {
    return this.#shownOutputs.get(mark)?.position ?? 0;
  }

  /** Returns whether each of `lines` is in the output that was shown or in `additionalText`. */
  containsLines({ mark }: Job, lines: string[], additionalText = ""): boolean {
    const text = `${this.#shownOutputs.get(mark)?.text ?? ""}\n${additionalText}`;
    return listMatchPrefixes(lines).every((prefix) => text.includes(prefix));
  }

  /**
   * Calls `read` with the position of the first output after `from` that has not been shown. An earlier excerpt may have
   * omitted a failure line or one of `requiredLines`; the output then starts at `from`.
   */
  readNewOutput(
    job: Job,
    from: number,
    read: (position: number) => JobOutput,
    requiredLines: string[] = [],
  ): JobOutput {
    const fullOutput = read(from);
    const shownPosition = this.getShownPosition(job);
    if (shownPosition <= from) return fullOutput;
    const newOutput = read(shownPosition);
    const failureLines = fullOutput.hasFailureLines ? fullOutput.text.split("\n").filter(isFailureLine) : [];
    const isComplete = this.containsLines(job, [...requiredLines, ...failureLines], newOutput.text);
    return isComplete ? { ...newOutput, hasFailureLines: fullOutput.hasFailureLines } : fullOutput;
  }
}

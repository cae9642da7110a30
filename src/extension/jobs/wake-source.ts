// Builds a job's wake again when it is delivered, because the log may have grown since the supervisor posted it.
import { formatAge, type JobResult } from "../../jobs/format.ts";
import { type Job, type JobExit, type JobMatch, tryReadJob } from "../../jobs/job.ts";
import {
  getEndOutputPosition,
  getStoredMatchOutput,
  type JobOutput,
  listMatchPrefixes,
  readJobLogExtent,
  readMatchContext,
  readOutputSince,
  WAKE_LINE_COUNT,
} from "../../jobs/output.ts";
import {
  createEndWake,
  createMatchWake,
  createPromptWake,
  getEndWakeId,
  getMatchWakeId,
  getPromptWakeId,
  type JobPrompt,
} from "../../jobs/wakes.ts";
import type { AdviceTracker } from "../../wake/advice.ts";
import type { Wake } from "../../wake/mailbox.ts";
import type { ActiveSession, WakeSource } from "../delivery/active-session.ts";
import type { ModelContext } from "./model-context.ts";
import { createRecordedOutputReader } from "./recorded-output.ts";

const SINGLE_MATCH_ADVICE = "Without repeat, no later match wakes you.";
const LATER_OUTPUT_NOTICE = "[… the latest output follows …]";

/** Returns the advice for the match of a job without `repeat`, or "" if it does not apply or was already given. */
export function takeSingleMatchAdvice(adviceTracker: AdviceTracker, { match, repeat, end }: Job): string {
  return match?.line === undefined || repeat || end ? "" : adviceTracker.takeAdvice(SINGLE_MATCH_ADVICE);
}

export class JobWakeSource implements WakeSource {
  readonly #sessionDirectory: string;
  readonly #context: ModelContext;
  readonly #adviceTracker: AdviceTracker;
  readonly #findRecordedOutput: ReturnType<typeof createRecordedOutputReader>;
  /** By job ID, the time until which output is a response to input, which the sender of the input has seen. */
  readonly #responseDeadlines = new Map<string, number>();

  constructor(session: ActiveSession, context: ModelContext) {
    this.#sessionDirectory = session.directory;
    this.#context = context;
    this.#adviceTracker = session.dispatcher.adviceTracker;
    session.addWakeSource(this);
    this.#findRecordedOutput = createRecordedOutputReader(session.ctx);
  }

  /** Suppresses the wake for a prompt that the job prints until the timestamp `deadline`. */
  ignorePromptsUntil({ id }: Job, deadline: number): void {
    this.#responseDeadlines.set(id, deadline);
  }

  /** Adds the output that the job's match and prompt wakes have delivered to the model's context. */
  loadRecordedOutput(job: Job): void {
    const recorded = job.match || job.patternChange || job.tty ? this.#findRecordedOutput(job.mark) : undefined;
    if (recorded && recorded.end > this.#context.getShownPosition(job)) this.#context.recordOutput(job, recorded);
  }

  isWakeRedundant(wake: Wake): boolean {
    const { job: result, prompt } = (wake.details ?? {}) as { job?: JobResult; prompt?: JobPrompt };
    const job = result?.running ? this.#readJobOf(wake) : undefined;
    if (!job) return false;
    if (prompt) {
      const isStale = job.end !== undefined || wake.id !== getPromptWakeId(job, readJobLogExtent(job).end);
      return isStale || prompt.at <= (this.#responseDeadlines.get(job.id) ?? 0);
    }
    // The previous wake was built after these lines had been logged, so it may have shown them.
    const { serial = 0, line, lines = [], last } = job.match ?? {};
    if (serial <= 1 || line === undefined || !last || wake.id !== getMatchWakeId(job, serial)) return false;
    return this.#context.getShownPosition(job) >= last.position && this.#context.containsLines(job, lines);
  }

  rebuildWake(wake: Wake): Pick<Wake, "content" | "details"> | undefined {
    const job = this.#readJobOf(wake);
    const { match, end } = job ?? {};
    if (job && end && wake.id === getEndWakeId(job)) return this.#rebuildEndWake({ ...job, end }, wake);
    const prompt = wake.details?.prompt as JobPrompt | undefined;
    if (job && prompt) return createPromptWake(job, prompt, this.#readNewOutput(job, 0));
    if (!job || !match || wake.id !== getMatchWakeId(job, match.serial)) return undefined;
    const output = this.#readMatchOutput(job, match);
    return createMatchWake({ ...job, match }, output, takeSingleMatchAdvice(this.#adviceTracker, job));
  }

  #rebuildEndWake(job: Job & { end: JobExit }, storedWake: Wake): Pick<Wake, "content" | "details"> {
    // The log no longer changes, so the stored text is current unless the model has seen part of it.
    const isPartlyShown = this.#context.getShownPosition(job) > getEndOutputPosition(job) && !job.end.logError;
    const { content, details } = isPartlyShown ? createEndWake(job, this.#readEndOutput(job)) : storedWake;
    const age = job.end.ending.kind === "lost" ? "" : formatAge(job.end.at);
    return { content: age ? `${content}\nIt ended ${age}.` : content, details };
  }

  #readEndOutput(job: Job): JobOutput {
    return this.#readNewOutput(job, getEndOutputPosition(job));
  }

  #readNewOutput(job: Job, from: number): JobOutput {
    return this.#context.readNewOutput(job, from, (position) => readOutputSince(job, position, WAKE_LINE_COUNT));
  }

  #readMatchOutput(job: Job, match: JobMatch): JobOutput {
    const { lines = [], from } = match;
    const storedOutput = getStoredMatchOutput(match);
    const showsMatch = ({ text }: JobOutput): boolean =>
      listMatchPrefixes(lines.slice(0, 1)).every((prefix) => text.includes(prefix));
    if (from === undefined) return storedOutput;
    if (job.end && (!job.repeat || this.#context.getShownPosition(job) <= from)) {
      // The end wake follows, and shows the rest of the log.
      const isInEndWake = !job.repeat && showsMatch(this.#readEndOutput(job));
      return isInEndWake ? { ...storedOutput, text: "", isCut: false } : storedOutput;
    }
    const output = this.#context.readNewOutput(job, from, (position) => readMatchContext(job, position, lines), lines);
    if (this.#context.containsLines(job, lines.slice(0, 1), output.text)) return output;
    // The matching line has left the log or the screen, for example because a file watcher cleared it.
    if (output.end <= match.until) return storedOutput;
    return { ...output, text: [storedOutput.text, LATER_OUTPUT_NOTICE, output.text].join("\n") };
  }

  #readJobOf({ details }: Wake): Job | undefined {
    const id = (details?.job as Partial<JobResult> | undefined)?.id;
    const job = typeof id === "string" ? tryReadJob({ sessionDirectory: this.#sessionDirectory, id }) : undefined;
    if (job) this.loadRecordedOutput(job);
    return job;
  }
}

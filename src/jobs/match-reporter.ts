// Posts wakes for the output lines that match a job's `wake_on` pattern. A job has at most one undelivered match wake:
// a line that differs from those in that wake replaces it with a wake that covers both.
import { setTimeout as delay } from "node:timers/promises";
import { openByteReader } from "../text/byte-reader.ts";
import { LineMatcher } from "../text/match.ts";
import { truncateEnd } from "../text/truncate.ts";
import { ignoreErrors } from "../util/errors.ts";
import { readWake } from "../wake/mailbox.ts";
import { computeDedupeKey } from "../wake/system-message.ts";
import { getJobFilePath, type Job, type JobMatch } from "./job.ts";
import { readJobLogExtent, readMatchContext } from "./output.ts";
import { reportMatch, retryUntilWritten } from "./post-result.ts";
import { getMatchWakeId } from "./wakes.ts";

const MAX_MATCHED_LINE_CHARS = 300;
const MAX_PENDING_LINES = 50;
const CHUNK_BYTES = 64 * 1024;
/** With `repeat`, a wake is delayed until no line has matched for this long, up to `MAX_DEBOUNCE_MS`. */
export const MATCH_DEBOUNCE_MS = 200;
const MAX_DEBOUNCE_MS = 1000;
/** Limits the files that a job creates while no pi receives its wakes. Later matches wait for the delivery. */
const MAX_REPLACEMENTS = 100;

export class MatchReporter {
  readonly #job: Job;
  readonly #matcher: LineMatcher;
  readonly #getUnloggedOutput: () => string | undefined;
  #latestMatch: JobMatch | undefined;
  /** Matching lines that have not been reported yet. */
  #pendingLines: string[] = [];
  /** The dedupe keys of the lines of `#latestMatch`. */
  #reportedKeys = new Set<string>();
  #replacementCount = 0;
  #lastMatch = { at: 0, position: 0 };
  #isStopped = false;

  /** `getUnloggedOutput` returns the most recent output if writing the log failed. */
  constructor(job: Job, pattern: string, getUnloggedOutput: () => string | undefined) {
    this.#job = job;
    this.#getUnloggedOutput = getUnloggedOutput;
    this.#matcher = new LineMatcher(new RegExp(pattern), (lines) => this.#onMatchingLines(lines));
    // A previous supervisor may have died before it posted a wake or searched all of the log.
    if (job.match) this.#postMatch(job.match);
    if (job.match && (!job.repeat || job.match.line === undefined)) this.stop();
    const log = openByteReader(getJobFilePath(job, "log"));
    for (
      let offset = readJobLogExtent(job).getFileOffset(this.#getReportedPosition());
      offset < log.size && !this.#isStopped;
      offset += CHUNK_BYTES
    ) {
      void this.write(log.read(offset, offset + CHUNK_BYTES));
    }
  }

  write(chunk: Buffer): Promise<void> | undefined {
    return this.#matcher.write(chunk);
  }

  stop(): void {
    this.#isStopped = true;
    this.#pendingLines = [];
    this.#matcher.stop();
  }

  /** Reports the pending lines, stops matching, and returns the last match. */
  async finish(): Promise<JobMatch | undefined> {
    await this.#matcher.flush();
    if (this.#pendingLines.length > 0) this.#reportPendingLines();
    this.stop();
    return this.#latestMatch;
  }

  #onMatchingLines(lines: string[] | undefined): void {
    const isFirstPendingMatch = this.#pendingLines.length === 0;
    const truncatedLines = (lines ?? []).map((line) => truncateEnd(line, MAX_MATCHED_LINE_CHARS));
    // New lines come first, so that the recurrences of a reported line cannot displace them.
    const { recurring = [], unreported = [] } = Object.groupBy(
      new Set([...this.#pendingLines, ...truncatedLines]),
      (line) => (this.#isReported(line) ? "recurring" : "unreported"),
    );
    this.#pendingLines = [...unreported, ...recurring].slice(0, MAX_PENDING_LINES);
    this.#lastMatch = { at: Date.now(), position: readJobLogExtent(this.#job).end };
    if (lines && this.#job.repeat) {
      if (isFirstPendingMatch) void this.#reportAfterDebounce();
      return;
    }
    if (this.#pendingLines.length > 0) this.#reportPendingLines();
    if (!lines) this.#reportPendingLines();
    this.stop();
  }

  async #reportAfterDebounce(): Promise<void> {
    const deadline = performance.now() + MAX_DEBOUNCE_MS;
    const isDebouncing = (): boolean =>
      performance.now() < deadline && Date.now() < this.#lastMatch.at + MATCH_DEBOUNCE_MS;
    while (!this.#isStopped && (isDebouncing() || this.#mustWaitForDelivery())) await delay(MATCH_DEBOUNCE_MS / 2);
    await this.#matcher.flush();
    if (this.#pendingLines.length > 0) this.#reportPendingLines();
  }

  /** The undelivered wake is built again at delivery, so it also shows the recurrences of its lines. */
  #mustWaitForDelivery(): boolean {
    const hasNewLine = this.#pendingLines.some((line) => !this.#isReported(line));
    const canReplace = hasNewLine && this.#replacementCount < MAX_REPLACEMENTS;
    return !canReplace && this.#getUndeliveredMatch() !== undefined;
  }

  #isReported(line: string): boolean {
    return this.#reportedKeys.has(computeDedupeKey(line));
  }

  #getUndeliveredMatch(): JobMatch | undefined {
    const [job, latest] = [this.#job, this.#latestMatch];
    const wake = latest && ignoreErrors(() => readWake(job.sessionDirectory, getMatchWakeId(job, latest.serial)));
    return wake && latest;
  }

  #getReportedPosition(): number {
    return this.#latestMatch?.until ?? this.#job.patternChange?.position ?? 0;
  }

  #reportPendingLines(): void {
    const pendingLines = this.#pendingLines.splice(0);
    const replaced = this.#getUndeliveredMatch();
    this.#replacementCount = replaced ? this.#replacementCount + 1 : 0;
    const lines = [...new Set([...pendingLines, ...(replaced?.lines ?? [])])].slice(0, MAX_PENDING_LINES);
    const from = replaced?.from ?? this.#getReportedPosition();
    const context = readMatchContext(this.#job, from, lines);
    this.#postMatch({
      version: 1,
      revision: this.#job.patternChange?.revision,
      serial: (this.#latestMatch?.serial ?? 0) + 1,
      line: pendingLines[0],
      lines,
      from,
      until: context.end,
      last: this.#lastMatch,
      output: this.#getUnloggedOutput() ?? context.text,
      isCut: context.isCut,
    });
  }

  #postMatch(match: JobMatch): void {
    this.#latestMatch = match;
    this.#reportedKeys = new Set(match.lines?.map((line) => computeDedupeKey(line)));
    void retryUntilWritten(this.#job, () => {
      // A retry must not overwrite the record of a later match.
      if (this.#latestMatch === match) reportMatch({ ...this.#job, match });
    });
  }
}

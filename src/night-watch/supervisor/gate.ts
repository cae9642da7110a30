// Handles the worker's `review_gate` calls. A reviewer costs tokens, so it runs only after the checks pass.

import { existsSync, globSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { writeRecord } from "../../util/records.ts";
import { joinParagraphs } from "../agent/prompts/sections.ts";
import { type GateAnswer, type GateRequest, getAnswerFileName, type ReviewResult } from "../agent/protocol.ts";
import { getChangedPaths } from "../git/diff.ts";
import { decodeRawPath, matchesAnyPath } from "../git/paths.ts";
import { getReviewBase } from "../state/plan.ts";
import { getSnapshotKey } from "../state/rounds.ts";
import { findCheckFailure } from "../verify/check-report.ts";
import { submitItems } from "./plan-checkboxes.ts";
import { runReview } from "./review.ts";
import type { RoundContext } from "./round-context.ts";
import { runChecks } from "./run-checks.ts";
import type { TaskContext } from "./task-context.ts";
import { createRejection, findCachedVerdict } from "./verdicts.ts";

const STEP_CHARS = 300;

export class Gate {
  readonly #roundContext: RoundContext;
  readonly #signal: AbortSignal;
  #pendingRequests: Promise<void> = Promise.resolve();
  #requestCount: number;
  #lastSubject: string | undefined;

  /** `signal` aborts when the worker ends. */
  constructor(roundContext: RoundContext, signal: AbortSignal) {
    this.#roundContext = roundContext;
    this.#signal = signal;
    this.#requestCount = roundContext.readVerdicts().length;
  }

  /** Queues `request` and writes its answer to a file. */
  handleRequest(request: GateRequest): Promise<void> {
    const roundContext = this.#roundContext;
    this.#pendingRequests = this.#pendingRequests
      .then(async () => {
        const result = await this.#evaluateRequest(request);
        if (!result || this.#signal.aborted) return;
        // The first request over the limit is rejected. A further request also ends the worker's turn.
        const { config, plan } = roundContext.manifest;
        const isOverLimit = this.#requestCount > config.maxReviewsPerRound + 1;
        // In a plan, any further change would invalidate the pass, and the next items belong to the next round.
        const endTurn = isOverLimit || (plan !== undefined && result.passed);
        const file = join(roundContext.context.task.workerDirectory, getAnswerFileName(request.request));
        writeRecord<GateAnswer>(file, { version: 1, ...result, endTurn });
      })
      .catch((error) => roundContext.abortWithError(getErrorMessage(error)));
    return this.#pendingRequests;
  }

  /** Resolves once no check or reviewer is running. */
  waitUntilIdle(): Promise<void> {
    return this.#pendingRequests;
  }

  /** Returns undefined if the evaluation was aborted. */
  async #evaluateRequest({ summary, report, intended, items }: GateRequest): Promise<ReviewResult | undefined> {
    const [roundContext, signal] = [this.#roundContext, this.#signal];
    const { context } = roundContext;
    const itemsError = await submitItems(context, items);
    if (itemsError) return createRejection(itemsError);
    roundContext.recordSubmission({ summary, report });
    const unknownPaths = await declareIntendedPaths(context, intended);
    if (unknownPaths.length > 0) {
      this.#requestCount++;
      const pathList = JSON.stringify(unknownPaths);
      return createRejection(
        `intended must contain only paths, but these name no file: ${pathList}. Put explanations in report.`,
      );
    }
    const snapshot = await context.workspace.takeSnapshot();
    const counts = {
      requestCount: this.#requestCount,
      maxRequestCount: roundContext.manifest.config.maxReviewsPerRound,
    };
    const cachedResult = findCachedVerdict({
      ...roundContext.getReviewTarget(snapshot),
      ...counts,
      verdicts: roundContext.readVerdicts(),
      report,
    });
    if (cachedResult) {
      this.#requestCount++;
      return cachedResult;
    }

    const checkReport = await runChecks(context, snapshot, signal);
    if (signal.aborted) return undefined;
    const failure = findCheckFailure(checkReport);
    const subject = [getSnapshotKey(checkReport.snapshot), ...context.store.manifest.intended].join("\0");
    if (!failure || subject === this.#lastSubject) this.#requestCount++;
    this.#lastSubject = subject;
    if (failure) {
      context.progress.addStep(`gate: ${formatSingleLine(failure.reason, STEP_CHARS)}`);
      if (failure.cause === "objection") context.store.recordIncident("objection", failure.reason);
      const headline = failure.cause === "objection" ? "The gate found a violation." : failure.reason;
      return createRejection(joinParagraphs(`${headline} No reviewer was asked.`, failure.findings));
    }

    const verdict = await runReview(roundContext, checkReport, report, signal);
    if (!verdict) return undefined;
    const reviewFailure = roundContext.findReviewFailure(await context.workspace.takeSnapshot());
    if (reviewFailure?.cause === "void") {
      const changes = await context.workspace.listChanges(verdict.snapshot, await context.workspace.takeSnapshot());
      const paths = changes.length > 0 ? ` Changed: ${formatPathList(getChangedPaths(changes))}.` : "";
      return createRejection(`${reviewFailure.reason}${paths} Submit the work again.`);
    }
    // The worker can still add a missing test, which the user would otherwise have to ask for.
    const warnings = verdict.passed ? checkReport.warnings.map((warning) => `The user will be warned: ${warning}`) : [];
    return { passed: verdict.passed, notes: [verdict.notes, ...warnings].join("\n"), evidence: verdict.evidence };
  }
}

/**
 * Adds `requestedPaths` to the manifest's intended changes. Each is relative to the workspace or the repository root.
 * If any path is unknown, adds none and returns the unknown paths.
 */
async function declareIntendedPaths({ store, workspace }: TaskContext, requestedPaths: string[]): Promise<string[]> {
  const reviewBase = getReviewBase(store.manifest);
  const basePaths = reviewBase && requestedPaths.length > 0 ? await workspace.store.listTreePaths(reviewBase.tree) : [];
  const isKnown = (pattern: string): boolean =>
    existsSync(join(workspace.root, pattern)) ||
    globSync(pattern, { cwd: workspace.root }).length > 0 ||
    [...basePaths].some((path) => matchesAnyPath([pattern], decodeRawPath(path)));
  const paths: string[] = [];
  const unknownPaths: string[] = [];
  for (const requestedPath of requestedPaths) {
    const candidates = [store.manifest.workspace, workspace.root].map((base) =>
      relative(workspace.root, resolve(base, requestedPath)),
    );
    const path = candidates.find(isKnown);
    if (path === undefined) unknownPaths.push(requestedPath);
    else paths.push(path);
  }
  const intended = [...new Set([...store.manifest.intended, ...paths])];
  if (unknownPaths.length > 0 || intended.length === store.manifest.intended.length) return unknownPaths;
  store.save({ intended });
  return [];
}

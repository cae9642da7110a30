// Applies the retry policy to one conversation: waits, switches models, and sends probe requests.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { FailedRequest } from "../../retry/classify-error.ts";
import { applyFailure, applySuccess, type ModelCandidates, selectNextAttempt } from "../../retry/policy.ts";
import type { RetryEvent, RetryOptions } from "../../retry/protocol.ts";
import { isProbeFailureConclusive } from "../../retry/retry-state.ts";
import { getAwakeTimeMs, sleepUntil } from "../../util/timers.ts";
import { sendProbeRequest } from "./provider-responses.ts";

const PI_BASE_DELAY_MS = 2000;

type ThinkingLevel = Parameters<ExtensionAPI["setThinkingLevel"]>[0];

/** The objects that an extension reload replaces. The controller survives a reload, so it does not store them. */
interface RetryHost {
  pi: ExtensionAPI;
  ctx: ExtensionContext;
  signal: AbortSignal;
  onEvent(event: RetryEvent): void;
}

export class RetryController {
  readonly #options: RetryOptions;
  readonly #firstDelayMs: number;
  #candidates: ModelCandidates;
  #model: string;
  /** The awake time of the first failure. Undefined while requests succeed. */
  #outageStartMs: number | undefined;
  #probeResult: FailedRequest["probeResult"];

  constructor({ pi, ctx }: Pick<RetryHost, "pi" | "ctx">, options: RetryOptions) {
    this.#options = options;
    this.#firstDelayMs = Math.max(1, pi.getSettings().retry?.baseDelayMs ?? PI_BASE_DELAY_MS);
    this.#model = `${ctx.model?.provider}/${ctx.model?.id}:${pi.getThinkingLevel()}`;
    this.#candidates = [...new Set([this.#model, ...options.fallbackModels])].map((model) => ({ model }));
  }

  recordFailure(failure: FailedRequest): void {
    this.#outageStartMs ??= getAwakeTimeMs();
    const clocks = {
      now: Date.now(),
      outageMs: getAwakeTimeMs() - this.#outageStartMs,
      firstDelayMs: this.#firstDelayMs,
    };
    const failureWithProbe = { ...failure, probeResult: this.#probeResult };
    this.#candidates = applyFailure(this.#candidates, this.#model, failureWithProbe, { ...this.#options, ...clocks });
    this.#probeResult = undefined;
  }

  /** Records a successful response. Returns true if it ended an outage. */
  recordSuccess(): boolean {
    if (this.#outageStartMs === undefined) return false;
    this.#candidates = applySuccess(this.#candidates, this.#model, Date.now());
    this.#outageStartMs = undefined;
    this.#probeResult = undefined;
    return true;
  }

  /** Resolves to true when the request should be retried, or to false if retrying stops or `host.signal` aborts. */
  async waitForNextAttempt(host: RetryHost): Promise<boolean> {
    while (!host.signal.aborted) {
      const decision = selectNextAttempt(this.#candidates);
      if (decision.kind !== "try") {
        host.onEvent(decision);
        return false;
      }
      const { model, backoff } = decision;
      if (backoff && backoff.retryAt > Date.now()) {
        host.onEvent({ kind: "waiting", cause: backoff.cause, retryAt: backoff.retryAt, resetAt: backoff.resetAt });
        await sleepUntil(backoff.retryAt, host.signal);
      }
      if (host.signal.aborted) break;
      if (model !== this.#model && !(await this.#switchModel(model, host))) continue;
      if (!backoff?.probeFirst) return true;
      const failure = await sendProbeRequest(host.pi, host.ctx, host.signal);
      if (host.signal.aborted) break;
      this.#probeResult = failure ? "failed" : "passed";
      if (!failure || !isProbeFailureConclusive(failure, backoff)) return true;
      this.recordFailure({ ...failure, billed: false, overflow: false });
    }
    return false;
  }

  async #switchModel(model: string, { pi, ctx, onEvent }: RetryHost): Promise<boolean> {
    const cause = this.#candidates.find((candidate) => candidate.model === this.#model)?.retryState?.cause ?? "";
    const [, provider = "", id = "", thinking] = /^(.*?)\/(.*):(\w+)$/.exec(model) ?? [];
    const registeredModel = ctx.modelRegistry.find(provider, id);
    if (!registeredModel || !(await pi.setModel(registeredModel).catch(() => false))) {
      const retryState = { kind: "halted" as const, cause: "pi does not know this model, or has no key for it." };
      this.#candidates = this.#candidates.map((candidate) =>
        candidate.model === model ? { model, retryState } : candidate,
      );
      return false;
    }
    pi.setThinkingLevel(thinking as ThinkingLevel);
    this.#model = model;
    onEvent({ kind: "switched", cause, model });
    return true;
  }
}

// Runs the real retry policy and controller against a fake clock and a fake provider.
import { vi } from "vitest";
import { buildFailedRequest } from "../../src/extension/retry/provider-responses.ts";
import { RetryController } from "../../src/extension/retry/retry-controller.ts";

export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
export const START = Date.parse("2027-01-02T22:00:00Z");

const clock = vi.hoisted(() => ({ awakeMs: 0, suspendMs: 0 }));
vi.mock("../../src/util/timers.ts", async (original) => ({
  ...(await original()),
  getAwakeTimeMs: () => clock.awakeMs,
  sleepUntil: async (at) => {
    if (clock.suspendMs === 0) clock.awakeMs += at - Date.now();
    vi.setSystemTime(Math.max(at, Date.now() + clock.suspendMs));
    clock.suspendMs = 0;
  },
}));

/**
 * `provider({ model, isProbe, ms, count })` returns `{ text, status, headers, tokens }` to fail, or undefined to
 * succeed. The machine is suspended for `suspendMs` during the first wait.
 */
export async function simulateRetries(provider, { suspendMs = 0, ...retryOptions } = {}) {
  vi.setSystemTime(START);
  Object.assign(clock, { awakeMs: 0, suspendMs });
  const requests = [];
  const events = [];
  const sendRequest = (isProbe) => {
    const request = { model: ctx.model.id, isProbe, ms: Date.now() - START, count: requests.length + 1 };
    const { text, tokens = 0, status, headers = {} } = provider(request) ?? {};
    requests.push({ ...request, tokens });
    const reply = { stopReason: text ? "error" : "stop", errorMessage: text, usage: { totalTokens: tokens } };
    return { reply, response: { status, headers } };
  };
  const streamSimple = (_model, _context, { onResponse }) => {
    const { reply, response } = sendRequest(true);
    onResponse(response);
    return { result: async () => reply };
  };
  const ctx = {
    model: { provider: "p", id: "first" },
    modelRegistry: { streamSimple, find: (provider, id) => ({ provider, id }) },
  };
  const pi = {
    getSettings: () => ({}),
    getThinkingLevel: () => "off",
    setThinkingLevel: () => {},
    appendUsage: () => {},
    setModel: async (model) => Boolean(Object.assign(ctx, { model })),
  };
  const host = { pi, ctx, signal: new AbortController().signal, onEvent: (event) => events.push(event) };
  const controller = new RetryController(host, { fallbackModels: [], maxOutageMs: 6 * HOUR, ...retryOptions });
  const buildResult = (outcome) => ({ outcome, ms: Date.now() - START, requests, events, model: ctx.model.id });
  while (requests.length < 1000) {
    const { reply, response } = sendRequest(false);
    if (reply.stopReason === "stop") return buildResult("answered");
    controller.recordFailure(buildFailedRequest(reply, response, false));
    if (!(await controller.waitForNextAttempt(host))) return buildResult(events.at(-1).kind);
  }
  return buildResult("endless");
}

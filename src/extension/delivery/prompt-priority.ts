// Gives user prompts priority over wakes. pi rejects a plain prompt during any run, including one that a wake started.
import { getWakeIds } from "../../wake/batch.ts";
import { RETRY_MESSAGE } from "../retry/failed-attempts.ts";
import type { ActiveSession } from "./active-session.ts";

/** How long wakes wait for `resources_discover`, which marks the end of start-up. */
const STARTUP_TIMEOUT_MS = 10_000;
/** How long wakes wait for a prompt from the command line, or one typed during compaction, to reach pi. */
const PROMPT_ARRIVAL_TIMEOUT_MS = 300;
/** How long wakes wait for a prompt to pass other extensions' hooks. No event reports that a hook consumed it. */
const INPUT_HOOK_TIMEOUT_MS = 3000;

export function prioritizeUserPrompts(session: ActiveSession): void {
  const { pi, on } = session;
  session.suspendTurnsFor(STARTUP_TIMEOUT_MS);
  const suspendUntilPromptArrives = (): void => session.suspendTurnsFor(PROMPT_ARRIVAL_TIMEOUT_MS);
  // This is the last event of start-up: it follows every extension's `session_start`.
  on("resources_discover", suspendUntilPromptArrives);
  on("session_compact", suspendUntilPromptArrives);
  on("session_compact_failed", suspendUntilPromptArrives);

  let isWakeRun = false;
  on("before_agent_start", (event) => {
    const { customType, details } = event.messageType === "custom" ? event.message : {};
    isWakeRun = customType === RETRY_MESSAGE.customType || getWakeIds(details).length > 0;
  });
  on("agent_start", () => session.suspendTurnsFor(0));

  on("input", ({ text, images = [], streamingBehavior }, ctx) => {
    if (streamingBehavior) return undefined;
    if (ctx.isIdle()) return void session.suspendTurnsFor(INPUT_HOOK_TIMEOUT_MS);
    if (!isWakeRun) return undefined;
    // A wake started a run just before this prompt arrived, so the prompt is sent to that run as a steering message.
    pi.sendUserMessage([{ type: "text", text }, ...images], { deliverAs: "steer", expandPromptTemplates: true });
    return { action: "handled" };
  });
}

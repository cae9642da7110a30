// Declares the `until` tool. The description and parameters are sent with every model request, so keep them short.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { WAKE_TYPES } from "../../until/messages.ts";
import { normalizeArguments } from "../../until/request.ts";
import { STATUSES } from "../../until/watch.ts";
import { createMessageRenderer, createToolRenderers } from "../ui/transcript.ts";
import { summarizeCall, summarizeResult, summarizeWake } from "./rows.ts";
import { buildResultDetails, executeUntilCall } from "./tool-results.ts";
import type { SessionWatches } from "./user-actions.ts";

const DESCRIPTION =
  "Be woken later; never poll. start: when read-only shell `condition` exits 0 (`paths` recheck on change) or timeoutSeconds pass; reminder: `label` + timeoutSeconds or `at` (HH:MM/ISO); wake=notify: only the user. repeat: `instruction` every intervalSeconds or by local `cron` for timeoutSeconds (`condition` gates; `immediate`: also now) till you complete it. Others take id.";

const wake = Type.Enum(["agent", "notify"], { type: "string" });
const contextRefs = Type.Array(Type.Object({ label: Type.String(), target: Type.String() }));

const parameters = Type.Object({
  action: Type.Enum(["start", "repeat", "list", "status", "complete", "cancel"], { type: "string" }),
  id: Type.Optional(Type.String()),
  condition: Type.Optional(Type.String()),
  label: Type.Optional(Type.String()),
  at: Type.Optional(Type.String()),
  cwd: Type.Optional(Type.String()),
  paths: Type.Optional(Type.Array(Type.String())),
  wake: Type.Optional(wake),
  intervalSeconds: Type.Optional(Type.Number()),
  cron: Type.Optional(Type.String()),
  timeoutSeconds: Type.Optional(Type.Number()),
  checkTimeoutSeconds: Type.Optional(Type.Number()),
  instruction: Type.Optional(Type.String()),
  quickRef: Type.Optional(Type.String()),
  contextRefs: Type.Optional(contextRefs),
  immediate: Type.Optional(Type.Boolean()),
});

const receipt = Type.Object({
  id: Type.String(),
  kind: Type.Enum(["until", "reminder", "recurring"]),
  label: Type.String(),
  status: Type.Enum([...STATUSES]),
  wake,
  attempts: Type.Number(),
  deliveries: Type.Number(),
  deliveryPending: Type.Boolean(),
  missedTicks: Type.Number(),
  reloads: Type.Number(),
  intervalMs: Type.Optional(Type.Number()),
  cron: Type.Optional(Type.String()),
  startedAt: Type.String(),
  nextDueAt: Type.Optional(Type.String()),
  expiresAt: Type.Optional(Type.String()),
  finishedAt: Type.Optional(Type.String()),
  lastCheckedAt: Type.Optional(Type.String()),
  lastExitCode: Type.Optional(Type.Number()),
  lastCheckKilled: Type.Optional(Type.Boolean()),
  quickRef: Type.Optional(Type.String()),
  contextRefs: Type.Optional(contextRefs),
  error: Type.Optional(Type.String()),
});

export function registerTool(pi: ExtensionAPI, getSessionWatches: () => Promise<SessionWatches>): void {
  pi.registerTool({
    name: "until",
    label: "Until",
    description: DESCRIPTION,
    parameters,
    // This runs before pi's schema validation, which would reject a blank `wake`.
    prepareArguments: (input) => normalizeArguments(input ?? {}),
    outputSchema: Type.Union([receipt, Type.Object({ watches: Type.Array(receipt) })]),
    async execute(toolCallId, input, signal, _onUpdate, ctx) {
      const { text, data } = await executeUntilCall(await getSessionWatches(), input, { toolCallId, ctx, signal });
      return { content: [{ type: "text", text }], details: buildResultDetails(data), structuredContent: data };
    },
    ...createToolRenderers("until", { summarizeCall, summarizeResult }),
  });
  for (const type of Object.values(WAKE_TYPES)) pi.registerMessageRenderer(type, createMessageRenderer(summarizeWake));
}

// The pi side of the preflight check for `start` and `doctor`. A stub model calls the task's tools, which detects hooks
// that block them without a request to a provider.
import { writeSync } from "node:fs";
import { createFauxCore, fauxAssistantMessage, fauxToolCall } from "@earendil-works/pi-ai";
import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { type BlockedToolCall, PROBE_FLAG, type ProbeResult, TASK_TOOLS } from "../../night-watch/agent/protocol.ts";
import { findBashOverride, getShellSetup } from "../shell-access.ts";
import { requireConsent } from "../shell-consent.ts";
import { detectBlockedTools } from "./blocked-tools.ts";
import { TASK_TOOL_ANNOTATIONS } from "./tool-annotations.ts";

const STUB_PROVIDER = "night-watch-stub";

/** Writes a `ProbeResult` to stdout and exits pi. No path reaches a real model. */
export async function runProbe(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  const probe = await inspectPi(pi, ctx);
  const refusals: BlockedToolCall[] = [];
  const finish = (): never => {
    // pi redirects `process.stdout` to stderr, so write to the file descriptor directly.
    if (probe) writeSync(1, `\n${JSON.stringify({ ...probe, refusals })}\n`);
    process.exit(probe ? 0 : 1);
  };
  detectBlockedTools(pi, (call) => refusals.push(call));
  for (const name of TASK_TOOLS) {
    const execute = async (): Promise<{ content: []; details: undefined }> => ({ content: [], details: undefined });
    const annotations = TASK_TOOL_ANNOTATIONS[name];
    pi.registerTool({ name, label: name, description: name, parameters: Type.Object({}), annotations, execute });
  }
  const calls = [fauxToolCall("bash", { command: "true" }), ...TASK_TOOLS.map((name) => fauxToolCall(name, {}))];
  const stub = createFauxCore({ api: STUB_PROVIDER, provider: STUB_PROVIDER });
  stub.setResponses([fauxAssistantMessage(calls, { stopReason: "toolUse" })]);
  const model = stub.getModel();
  pi.registerProvider(STUB_PROVIDER, {
    api: STUB_PROVIDER,
    baseUrl: model.baseUrl,
    apiKey: "none",
    models: [model],
    streamSimple: stub.streamSimple,
  });
  if (!probe?.loggedIn || !(await pi.setModel(model))) finish();
  pi.on("before_provider_request", (_, { model }) => (model?.provider === STUB_PROVIDER ? undefined : finish()));
  pi.on("turn_end", () => finish());
  pi.on("session_shutdown", () => finish());
}

async function inspectPi(pi: ExtensionAPI, ctx: ExtensionContext): Promise<Omit<ProbeResult, "refusals"> | undefined> {
  const { model, modelRegistry } = ctx;
  if (!model) return undefined;
  const providerModels = modelRegistry.getAll().filter(({ provider }) => provider === model.provider);
  const bashOverride = findBashOverride(pi);
  const lacksConsent = bashOverride && (await requireConsent(bashOverride, ctx).catch(() => true));
  return {
    type: PROBE_FLAG,
    piVersion: VERSION,
    model: `${model.provider}/${model.id}`,
    thinking: pi.getThinkingLevel(),
    listed: providerModels.map(({ provider, id }) => `${provider}/${id}`),
    loggedIn: modelRegistry.hasConfiguredAuth(model),
    priced: model.cost.input > 0 || model.cost.output > 0,
    // Some OAuth logins, such as OpenRouter's, only issue an API key.
    subscription:
      modelRegistry.isUsingOAuth(model) &&
      modelRegistry.getProvider(model.provider)?.auth.oauth?.isSubscription === true,
    shell: getShellSetup(pi, ctx).shell,
    bashReplacedBy: lacksConsent ? bashOverride : undefined,
  };
}

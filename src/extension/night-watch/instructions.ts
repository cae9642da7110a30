// Records the agent instructions that the first worker loads, and gives the reviewer that copy. Otherwise a worker
// could influence its review by editing an instruction file such as AGENTS.md.
import {
  type BeforeAgentStartEvent,
  type ExtensionAPI,
  loadProjectContextFiles,
} from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import type { Manifest } from "../../night-watch/state/manifest.ts";
import { createExclusive } from "../../util/files.ts";
import { getAgentDirectory } from "../../util/paths.ts";
import { readRecord } from "../../util/records.ts";

type Options = BeforeAgentStartEvent["systemPromptOptions"];
type Instructions = Pick<Options, "contextFiles" | "skills" | "customPrompt" | "appendSystemPrompt">;

const StoredInstructions = v.object({
  version: v.literal(1),
  instructions: v.custom<Instructions>((value) => typeof value === "object"),
});

export function recordInstructions(pi: ExtensionAPI, task: TaskDirectory, manifest: Manifest): void {
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    if (!manifest.config.inPlace)
      options.contextFiles.unshift(...loadCheckoutOnlyContextFiles(manifest, options.contextFiles));
    const { contextFiles, skills, customPrompt, appendSystemPrompt } = options;
    const instructions: Instructions = { contextFiles, skills, customPrompt, appendSystemPrompt };
    createExclusive(task.instructionsFile, JSON.stringify({ version: 1, instructions }), {
      durable: true,
    });
  });
}

export function restoreInstructions(pi: ExtensionAPI, task: TaskDirectory): void {
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    const stored = readRecord(task.instructionsFile, StoredInstructions);
    if (stored) Object.assign(systemPromptOptions, { customPrompt: undefined }, stored.instructions);
  });
}

/**
 * Loads the context files that apply in the checkout but not in the workspace: ignored files, and those in the
 * checkout's parent directories if the workspace is not its sibling.
 */
function loadCheckoutOnlyContextFiles(
  { project, checkout, workspaceRoot }: Manifest,
  loaded: Options["contextFiles"],
): Options["contextFiles"] {
  const paths = new Set(loaded.map(({ path }) => path.replace(workspaceRoot, () => checkout.root)));
  return loadProjectContextFiles({ cwd: project, agentDir: getAgentDirectory() }).filter(
    ({ path }) => !paths.has(path),
  );
}

import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { ASK_TOOL, VERDICT_TOOL } from "../../night-watch/agent/protocol.ts";

const READ_ONLY = { readOnlyHint: true, openWorldHint: false };

/**
 * Hints by tool name, from which a permission extension decides whether a call needs confirmation. These tools only
 * return their arguments. The gate has no hint, because it runs the criteria.
 */
export const TASK_TOOL_ANNOTATIONS: Record<string, ToolDefinition["annotations"]> = {
  [ASK_TOOL]: READ_ONLY,
  [VERDICT_TOOL]: READ_ONLY,
};

import type { ToolCall } from "../tool-call.ts";

/** Returns the id of the model's own call. A codemode script's calls have the ids `<script id>/1`, `/2` and so on. */
export function getTopLevelCallId({ toolCallId }: Pick<ToolCall, "toolCallId">): string {
  return toolCallId.replace(/(\/\d+)+$/, "");
}

/** Returns whether a codemode script or another tool made `call`. */
export function isInScript(call: Pick<ToolCall, "toolCallId">): boolean {
  return getTopLevelCallId(call) !== call.toolCallId;
}

// Reads from the session's entries how much of each job's log its match and prompt wakes have delivered. A wake that is
// built at delivery can include later matches, which must not be delivered again even after a restart or a compaction.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { OutputCursor } from "../../jobs/wakes.ts";

interface CursorDetails {
  cursor?: OutputCursor;
  wakes?: CursorDetails[];
}

/** Returns a function that finds the latest recorded output of the job with a process marker. It reads each entry once. */
export function createRecordedOutputReader(ctx: ExtensionContext): (mark: string) => OutputCursor | undefined {
  const outputs = new Map<string, OutputCursor>();
  let readCount = 0;
  return (mark) => {
    const entries = ctx.sessionManager.getEntries();
    for (const entry of entries.slice(readCount)) {
      const toolResult = entry.type === "message" && entry.message.role === "toolResult" ? entry.message : undefined;
      const message = entry.type === "custom_message" ? entry : toolResult;
      const { cursor, wakes } = (message?.details ?? {}) as CursorDetails;
      const cursors = Array.isArray(wakes) ? wakes.map((wake) => wake?.cursor) : [cursor];
      for (const recorded of cursors) {
        if (recorded?.mark && recorded.end > (outputs.get(recorded.mark)?.end ?? 0))
          outputs.set(recorded.mark, recorded);
      }
    }
    readCount = entries.length;
    return outputs.get(mark);
  };
}

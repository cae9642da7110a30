import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getWakeIds } from "../../wake/batch.ts";

/** Creates a getter for the wake ids in the session's entries. Entries are append-only, so each is read once. */
export function createRecordedIdReader(ctx: ExtensionContext): () => ReadonlySet<string> {
  const ids = new Set<string>();
  let readCount = 0;
  let leafId: string | null | undefined;
  return () => {
    // `getEntries` copies every entry. Appending an entry changes the leaf id, which is cheaper to check.
    if (leafId === ctx.sessionManager.getLeafId()) return ids;
    leafId = ctx.sessionManager.getLeafId();
    const entries = ctx.sessionManager.getEntries();
    for (const entry of entries.slice(readCount)) {
      const { details } = (entry.type === "message" ? entry.message : entry) as { details?: unknown };
      if (details) for (const id of getWakeIds(details)) ids.add(id);
    }
    readCount = entries.length;
    return ids;
  };
}

import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as v from "valibot";
import { sanitizeText } from "../../../text/sanitize.ts";
import { RESULTS_FILE, type ResultRecord } from "./protocol.ts";

const RecordLine = v.pipe(
  v.string(),
  v.parseJson(),
  v.variant("type", [
    v.object({
      type: v.literal("test"),
      titles: v.array(v.string()),
      status: v.picklist(["passed", "failed", "skipped"]),
      file: v.optional(v.string()),
      output: v.optional(v.string()),
    }),
    v.object({ type: v.literal("loadError"), file: v.optional(v.string()), output: v.string() }),
    v.object({ type: v.literal("printedLine"), line: v.string() }),
  ]),
);

/** Reads what the instrumented runners recorded. An incomplete line, as a killed runner can leave, is skipped. */
export async function readResultFile(
  reportDirectory: string,
): Promise<{ records: ResultRecord[]; printedLines: Set<string> }> {
  const path = join(reportDirectory, RESULTS_FILE);
  const records: ResultRecord[] = [];
  const printedLines = new Set<string>();
  if (!existsSync(path)) return { records, printedLines };
  for await (const line of createInterface({ input: createReadStream(path) })) {
    const { success, output: record } = v.safeParse(RecordLine, line);
    if (!success) continue;
    if (record.type === "printedLine") printedLines.add(sanitizeText(record.line).trimEnd());
    else records.push(record);
  }
  return { records, printedLines };
}

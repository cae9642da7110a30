// Builds readable logs of a round's worker and reviewer sessions from their stored events.

import { existsSync, readFileSync } from "node:fs";
import { truncateMiddle } from "../../text/truncate.ts";
import { listDirectory } from "../../util/files.ts";
import { getChildEvent, getWakeMessage, type PiEvent, replayEvents } from "../agent/events.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Block } from "./blocks.ts";
import { formatField } from "./status.ts";

const MAX_RESULT_CHARS = 1000;

interface LogEntry {
  kind: "prompt" | "reply" | "tool" | "result" | "error" | "notice";
  text: string;
}

export interface ConversationLog {
  title: string;
  entries: LogEntry[];
}

/** Returns the worker's log, followed by the reviewers' logs in order. */
export async function readLogs(task: TaskDirectory, round: number): Promise<ConversationLog[]> {
  const reviewNumbers = listDirectory(task.getRoundFilePath(round))
    .flatMap((name) => /^review-(\d+)\.events\.jsonl$/.exec(name)?.[1] ?? [])
    .map(Number);
  const logs: ConversationLog[] = [];
  for (const reviewNumber of [0, ...reviewNumbers.sort((a, b) => a - b)]) {
    const promptPath = task.getRoundFilePath(
      round,
      reviewNumber === 0 ? "brief.md" : `review-${reviewNumber}.brief.md`,
    );
    const entries: LogEntry[] = existsSync(promptPath)
      ? [{ kind: "prompt", text: readFileSync(promptPath, "utf8") }]
      : [];
    const eventsPath = task.getRoundFilePath(
      round,
      `${reviewNumber === 0 ? "worker" : `review-${reviewNumber}`}.events.jsonl`,
    );
    await replayEvents(eventsPath, 0, (event) =>
      entries.push(...toLogEntries(event).filter(({ text }) => text.trim() !== "")),
    );
    logs.push({ title: `Round ${round}, ${reviewNumber === 0 ? "worker" : `reviewer ${reviewNumber}`}`, entries });
  }
  return logs;
}

function toLogEntries(event: PiEvent): LogEntry[] {
  const wakeMessage = getWakeMessage(event);
  const childEvent = getChildEvent(event);
  if (wakeMessage) return [{ kind: "notice", text: wakeMessage.content[0]?.text ?? "" }];
  if (childEvent?.kind === "switched") return [{ kind: "notice", text: `The model is now ${childEvent.model}.` }];
  if ("parentToolCallId" in event && event.parentToolCallId) return [];
  if (event.type === "tool_execution_start") {
    const { command, ...rest } = event.args ?? {};
    const namedArguments = Object.entries(rest).flatMap(([name, value]) => (value === "" ? [] : `${name}: ${value}`));
    return [{ kind: "tool", text: `${event.toolName} ${[command ?? [], namedArguments].flat().join("\n")}` }];
  }
  if (event.type === "tool_execution_end") {
    return [
      {
        kind: event.isError ? "error" : "result",
        text: truncateMiddle(event.result.content[0]?.text ?? "", MAX_RESULT_CHARS),
      },
    ];
  }
  if (event.type !== "message_end" || event.message.role !== "assistant") return [];
  const { content, errorMessage = "" } = event.message;
  return [
    { kind: "reply", text: content[0]?.text ?? "" },
    { kind: "error", text: errorMessage },
  ];
}

export function formatLog({ title, entries }: ConversationLog): string {
  return [
    title,
    ...entries.flatMap(({ kind, text }) => (kind === "prompt" ? [] : formatField(kind, text, "  "))),
    "",
  ].join("\n");
}

/** Builds the blocks of the HTML log, in which prompts and tool results are collapsed. */
export function buildLogBlocks({ title, entries }: ConversationLog): Block[] {
  const toBlock = ({ kind, text }: LogEntry): Block => {
    if (kind === "reply" || kind === "notice")
      return { kind: "text", label: kind === "reply" ? "Reply" : "Notice", text };
    if (kind === "tool") return { kind: "list", items: [text] };
    return { kind: "folded", label: { prompt: "Prompt", result: "Result", error: "Error" }[kind], text };
  };
  return [{ kind: "heading", text: title }, ...entries.map(toBlock)];
}

// Parses pi's JSON event stream, from a running process or a stored file, into the fields that a task uses.

import { createReadStream, existsSync } from "node:fs";
import * as v from "valibot";
import { RETRY_ENTRY_TYPE, RetryEvent } from "../../retry/protocol.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { truncateMiddle } from "../../text/truncate.ts";
import { LIMITS } from "../../util/limits.ts";
import { THROTTLE_ENTRY_TYPE } from "../../wake/throttle.ts";
import {
  BLOCKED_TOOL_ENTRY,
  BlockedToolCall,
  GATE_TOOL,
  GateRequest,
  LOOP_ENTRY,
  PiUsage,
  Question,
  ReviewResult,
} from "./protocol.ts";

const MAX_LINE_BYTES = 32 * 1024 * 1024;
const HEAD_BYTES = 1024;

// Streaming deltas and repeated message snapshots make up most of the stream, so they are skipped without parsing.
const IGNORED_EVENT = new RegExp(
  `^{"type":"(message_update|message_start|turn_end|agent_end|tool_execution_update","toolCallId":"[^"]*","toolName":"(?!${GATE_TOOL}")\\w+)"`,
);

const createTextSchema = (maxChars: number): v.GenericSchema<string> =>
  v.pipe(
    v.string(),
    v.transform((value) => truncateMiddle(value, maxChars)),
  );

const TextBlock = v.object({ type: v.literal("text"), text: v.string() });

/** Creates a schema that joins a message's text into one block of at most `maxChars`, without thinking or images. */
const createContentSchema = (maxChars: number): v.GenericSchema<unknown, v.InferOutput<typeof TextBlock>[]> =>
  v.pipe(
    v.optional(v.unknown(), []),
    v.transform((blocks) => {
      const texts = [blocks].flat().map((block) => (v.is(TextBlock, block) ? block.text : block));
      const joined = texts.filter((part) => typeof part === "string").join("\n");
      return [{ type: "text" as const, text: truncateMiddle(joined, maxChars) }];
    }),
  );

const makeOptional = <T>(schema: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, T | undefined> =>
  v.fallback(v.optional(schema), undefined);

const usage = makeOptional(PiUsage);
const ToolArguments = v.record(
  v.string(),
  v.fallback(v.union([createTextSchema(LIMITS.storedToolChars), v.number(), v.boolean()]), ""),
);

const toolCallEntries = { toolName: v.string(), parentToolCallId: makeOptional(v.string()) };

const wakeMessageEntries = {
  customType: makeOptional(v.string()),
  content: createContentSchema(LIMITS.storedToolChars),
  usage,
};

/** The worker is idle only because the wake throttle delays a repeated wake. `until` is a timestamp. */
const ThrottleEvent = v.object({ kind: v.optional(v.literal("held"), "held"), until: v.number() });

/** An event that the extension in a worker or reviewer process sends to the supervisor. */
const ChildEvent = v.union([RetryEvent, BlockedToolCall, v.object({ kind: v.literal("loop") }), ThrottleEvent]);
export type ChildEvent = v.InferOutput<typeof ChildEvent>;

/** The result details of a bash call that continues as a background job. */
const MovedToJobDetails = v.object({ movedToJob: v.string() });

const PiEvent = v.variant("type", [
  v.object({ type: v.picklist(["agent_start", "turn_start", "agent_settled", "compaction_start"]) }),
  v.object({ type: v.literal("session"), id: v.string() }),
  v.object({
    type: v.literal("auto_retry_start"),
    errorMessage: makeOptional(createTextSchema(LIMITS.storedToolChars)),
  }),
  v.object({
    type: v.literal("message_end"),
    message: v.variant("role", [
      v.object({
        role: v.literal("assistant"),
        content: createContentSchema(LIMITS.storedReplyChars),
        provider: makeOptional(v.string()),
        model: makeOptional(v.string()),
        stopReason: makeOptional(v.string()),
        errorMessage: makeOptional(createTextSchema(LIMITS.storedToolChars)),
        usage,
      }),
      v.object({ role: v.literal("toolResult"), usage: PiUsage }),
      v.object({ role: v.literal("custom"), ...wakeMessageEntries }),
    ]),
  }),
  v.object({ type: v.literal("tool_execution_start"), ...toolCallEntries, args: makeOptional(ToolArguments) }),
  v.object({
    type: v.literal("tool_execution_update"),
    toolName: v.literal(GATE_TOOL),
    partialResult: v.object({ details: GateRequest }),
  }),
  v.object({
    type: v.literal("tool_execution_end"),
    ...toolCallEntries,
    isError: v.boolean(),
    result: v.object({
      content: createContentSchema(LIMITS.storedToolChars),
      details: makeOptional(v.union([ReviewResult, Question, MovedToJobDetails])),
    }),
  }),
  v.object({ type: v.literal("compaction_end"), result: makeOptional(v.object({ usage })) }),
  v.object({
    type: v.literal("entry_appended"),
    entry: v.variant("type", [
      v.object({ type: v.literal("usage"), usage }),
      v.object({ type: v.literal("custom_message"), ...wakeMessageEntries }),
      v.object({
        type: v.literal("custom"),
        customType: v.picklist([RETRY_ENTRY_TYPE, BLOCKED_TOOL_ENTRY, LOOP_ENTRY, THROTTLE_ENTRY_TYPE]),
        data: ChildEvent,
      }),
    ]),
  }),
]);
export type PiEvent = v.InferOutput<typeof PiEvent>;

const EventLine = v.pipe(v.string(), v.parseJson(), PiEvent);

export function getChildEvent(event: PiEvent): ChildEvent | undefined {
  return event.type === "entry_appended" && event.entry.type === "custom" ? event.entry.data : undefined;
}

/** Returns the wake message that `event` adds to the conversation, if any. */
export function getWakeMessage(event: PiEvent): { customType?: string; content: { text: string }[] } | undefined {
  if (event.type === "message_end" && event.message.role === "custom") return event.message;
  return event.type === "entry_appended" && event.entry.type === "custom_message" ? event.entry : undefined;
}

/** Returns a function that accepts chunks of the stream. Incomplete lines and unrecognized events are skipped. */
export function createEventReader(onEvent: (event: PiEvent) => void): (chunk: Buffer) => void {
  const onLine = (line: string): void => {
    const parsed = v.safeParse(EventLine, line, { abortEarly: true });
    if (parsed.success) onEvent(parsed.output);
  };
  const shouldReadLine = (head: Buffer): boolean => !IGNORED_EVENT.test(head.toString("latin1", 0, HEAD_BYTES));
  return createLineSplitter(onLine, { maxBytes: MAX_LINE_BYTES, shouldReadLine });
}

/** Calls `onEvent` for each event stored in `path` from byte `startOffset` on. A missing file has no events. */
export async function replayEvents(
  path: string,
  startOffset: number,
  onEvent: (event: PiEvent) => void,
): Promise<void> {
  if (!existsSync(path)) return;
  const readChunk = createEventReader(onEvent);
  for await (const chunk of createReadStream(path, { start: startOffset })) readChunk(chunk);
}

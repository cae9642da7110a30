import { formatSingleLine } from "../../text/sanitize.ts";
import { type ChildEvent, getChildEvent, getWakeMessage, type PiEvent } from "./events.ts";
import {
  ASK_TOOL,
  type BlockedToolCall,
  DEADLINE_WARNING_MESSAGE,
  GATE_TOOL,
  type GateRequest,
  type ReviewResult,
  TASK_TOOLS,
  VERDICT_TOOL,
} from "./protocol.ts";

const MAX_STEPS = 12;
const MAX_STEP_CHARS = 200;
/** A hook may block a call for a reason that the model can correct, so the model gets several attempts. */
const MAX_BLOCKED_CALLS = 3;

type ProviderFailure = Extract<ChildEvent, { kind: "blamed" | "halted" }>;

/** A constant-size summary of the events of one pi process. */
export class Transcript {
  steps: string[] = [];
  /** The tool call in progress. */
  currentStep: string | undefined;
  lastReplyText = "";
  started = false;
  settled = false;
  /** The agent received the deadline warning and then ended its turn. */
  hasHandedOff = false;
  /** The agent was stopped because it repeated the same calls with the same results. */
  hasLooped = false;
  /** The provider error after which retries stopped, if any. */
  providerFailure: ProviderFailure | undefined;
  /** Blocked calls to the task's own tools since the last gate request. */
  blockedTaskToolCalls: BlockedToolCall[] = [];
  /** The last blocked call to any other tool, unless that tool has succeeded since. */
  lastBlockedToolCall: BlockedToolCall | undefined;
  /** The `report` argument of the last gate request that had one. */
  gateReport: string | undefined;
  question: string | undefined;
  verdict: ReviewResult | undefined;
  #receivedDeadlineWarning = false;
  #lastGateRequest: GateRequest | undefined;

  /** Whether the model has produced neither text nor a tool call. */
  get isEmpty(): boolean {
    return this.lastReplyText === "" && this.steps.length === 0;
  }

  /** Whether the process can be killed. A job or another extension's timer may prevent it from exiting by itself. */
  get isFinished(): boolean {
    return (
      this.settled ||
      this.hasHandedOff ||
      this.hasLooped ||
      this.blockedTaskToolCalls.length >= MAX_BLOCKED_CALLS ||
      Boolean(this.verdict ?? this.question)
    );
  }

  add(event: PiEvent): void {
    const step = formatStep(event);
    if (step) this.steps = [...this.steps, step].slice(-MAX_STEPS);
    if (getWakeMessage(event)?.customType === DEADLINE_WARNING_MESSAGE) this.#receivedDeadlineWarning = true;
    const childEvent = getChildEvent(event);
    if (childEvent?.kind === "loop") this.hasLooped = true;
    if (childEvent?.kind === "blamed" || childEvent?.kind === "halted") this.providerFailure = childEvent;
    if (childEvent?.kind === "hookRefusal" && TASK_TOOLS.includes(childEvent.tool))
      this.blockedTaskToolCalls.push(childEvent);
    else if (childEvent?.kind === "hookRefusal") this.lastBlockedToolCall = childEvent;
    switch (event.type) {
      case "agent_start":
        this.started = true;
        break;
      case "agent_settled":
        this.settled = true;
        break;
      case "tool_execution_start":
        this.currentStep = step ?? this.currentStep;
        break;
      case "tool_execution_update":
        this.blockedTaskToolCalls = [];
        this.#lastGateRequest = event.partialResult.details;
        this.gateReport = this.#lastGateRequest.report || this.gateReport;
        break;
      case "tool_execution_end":
        if (!event.parentToolCallId) this.currentStep = undefined;
        // The start event precedes argument validation, so only a successful result is used.
        if (!event.isError) this.#addResult(event.toolName, event.result.details);
        break;
      case "message_end":
        if (event.message.role === "assistant") this.#addReply(event.message);
        break;
    }
  }

  #addResult(tool: string, details: ReviewResult | { question: string } | { movedToJob: string } | undefined): void {
    if (tool === this.lastBlockedToolCall?.tool) this.lastBlockedToolCall = undefined;
    if (details && tool === VERDICT_TOOL && "passed" in details) this.verdict ??= details;
    if (details && tool === ASK_TOOL && "question" in details) this.question ??= details.question;
    // A pass with a summary ends the turn without a final reply, so the request takes the reply's place.
    if (details && tool === GATE_TOOL && "passed" in details && details.passed && this.#lastGateRequest?.summary) {
      const { summary, report } = this.#lastGateRequest;
      this.lastReplyText = `${summary}\n\n${report}`.trim();
    }
  }

  #addReply({ stopReason, content }: { stopReason?: string; content: { text: string }[] }): void {
    if (stopReason === "aborted" || stopReason === "error") return;
    this.lastReplyText = content[0]?.text.trim() || this.lastReplyText;
    this.hasHandedOff = this.#receivedDeadlineWarning && stopReason === "stop";
  }
}

/** Formats a top-level tool call as one line: the tool name, then its command, its path or all of its arguments. */
export function formatStep(event: PiEvent): string | undefined {
  if (event.type !== "tool_execution_start" || event.parentToolCallId) return undefined;
  const { args = {} } = event;
  const subject = args.command ?? args.path ?? Object.values(args).join(" ");
  return formatSingleLine(`${event.toolName} ${subject}`, MAX_STEP_CHARS);
}

// The tools that are registered only in a task's worker and reviewer.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { AgentToolResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type TObject, type TSchema, Type } from "typebox";
import {
  APPROVAL_PREFIX,
  ASK_TOOL,
  GATE_TOOL,
  GateAnswer,
  type GateRequest,
  getAnswerFileName,
  type ReviewResult,
  VERDICT_TOOL,
} from "../../night-watch/agent/protocol.ts";
import { generateId } from "../../process/environment-markers.ts";
import { createLimitError, LIMITS } from "../../util/limits.ts";
import { readRecord } from "../../util/records.ts";
import { waitForDirectoryCondition } from "../../util/watch-directory.ts";
import type { Delivery } from "../delivery/index.ts";
import { TASK_TOOL_ANNOTATIONS } from "./tool-annotations.ts";

const GATE_DESCRIPTION = `Submit the workspace once the goal is met. The user gets your diff and no ignored file. The gate runs the criteria in a clean copy: with your diff, with the original tests, and with your tests on the original source, where a test should fail to show that it depends on your change. It then asks an independent reviewer. Tests may not be weakened, skipped or removed: if they contradict the goal or cannot be met honestly, use ${ASK_TOOL}. Only a pass ends the task, and any later change to a file invalidates it. After a rejection, fix the findings or answer them, and ask again. If you end your turn without a pass, write a short report for the user and the next round, whose first line says what you changed.
An approval in the goal grants exactly the actions that it names, alongside this environment's standing approvals. Do not take any other action that needs approval: put it in your report, on a line starting with "${APPROVAL_PREFIX}".`;

const ASK_DESCRIPTION =
  "Halt the task until the user answers, which may take hours. Use it when only they can unblock the work (a credential, an access, a decision), or when the checks contradict the goal. That is an honest outcome, and better than a workaround. First finish what you can without them. This session continues with the answer.";

const VERDICT_DESCRIPTION =
  "Give your verdict, which ends the review. Judge the goal as written, with the user's additions and rubric: a finding outside them is a suggestion, not a rejection, unless the work has broken something. Run the work yourself, and try inputs that no test has: no run of the criteria can detect code that special-cases the tested inputs. The worker's report is unverified. Weakened tests or checks do not meet a goal.";

const TASK_TOOL_OPTIONS = { executionMode: "sequential", exposure: "model-only" } as const;

function createVerdictSchema(): TObject {
  return Type.Object({
    passed: Type.Boolean(),
    notes: Type.String({
      description:
        "For a rejection, what must change. For each earlier finding in the prompt, say if it is resolved; for each declared file, if the goal requires it",
    }),
    evidence: Type.Array(Type.String(), { description: "What you ran yourself, and what it showed" }),
  });
}

function createPlanParameters(): Record<string, TSchema> {
  const description = "The numbers of the plan items that this submission completes";
  return { items: Type.Optional(Type.Array(Type.Integer(), { description })) };
}

export function registerWorkerTools(
  pi: ExtensionAPI,
  answerDirectory: string,
  delivery: Delivery,
  hasPlan: boolean,
): void {
  pi.registerTool({
    name: GATE_TOOL,
    label: "Review gate",
    description: GATE_DESCRIPTION,
    parameters: Type.Object(
      {
        summary: Type.Optional(
          Type.String({
            description:
              "For the commit and the pull request: a subject line, a blank line, then what changed and why. Cover the whole task (with a plan or a metric, this submission), not your last correction. A pass with a summary ends your turn",
          }),
        ),
        report: Type.Optional(
          Type.String({
            description:
              "For the reviewer and the user: what changed, your evidence, the answer if the goal is a question, or why a finding is wrong",
          }),
        ),
        intended: Type.Optional(
          Type.Array(Type.String(), {
            description:
              "Bare paths or globs, only where the goal calls for it: existing tests or check scripts that had to change (never pinned ones), or ignored files that the result needs. An added test needs no entry. The reviewer judges each, and the user is warned",
          }),
        ),
        ...(hasPlan ? createPlanParameters() : {}),
      },
      { required: [] },
    ),
    outputSchema: createVerdictSchema(),
    ...TASK_TOOL_OPTIONS,
    prepareArguments: (args) => removeBlankArguments(args),
    async execute(_id, params, signal, onUpdate): Promise<AgentToolResult<unknown>> {
      const { report = "", intended = [], items = [] } = params as Partial<GateRequest>;
      const summary = (params as Partial<GateRequest>).summary?.trim() ?? "";
      if (summary.length > LIMITS.summaryChars) throw createLimitError("summary", LIMITS.summaryChars, "characters");
      if (report.length > LIMITS.summaryChars) throw createLimitError("report", LIMITS.summaryChars, "characters");
      if (intended.length > LIMITS.intendedPaths)
        throw createLimitError("intended", LIMITS.intendedPaths, "paths. List their directories");
      const request = generateId();
      const path = join(answerDirectory, getAnswerFileName(request));
      onUpdate?.({
        content: [],
        details: { request, summary, report, items, intended: intended.map((path) => path.trim()).filter(Boolean) },
      });
      const answer = await waitForDirectoryCondition(answerDirectory, () => readRecord(path, GateAnswer), { signal });
      if (!answer) throw new Error("The review was interrupted.");
      rmSync(path, { force: true });
      const { passed, notes, evidence, endTurn } = answer;
      if (passed) delivery.disableKeepOpen();
      else delivery.enableKeepOpen();
      const passText =
        summary || endTurn ? "Passed." : "Passed. Write your report. If you change any file first, ask again.";
      const verdict = passed ? passText : "Rejected.";
      const text = [verdict, notes, ...evidence.map((item) => `Evidence: ${item}`)].join("\n");
      return buildResult(text, { passed, notes, evidence }, endTurn || (passed && summary !== ""));
    },
  });
  pi.registerTool({
    name: ASK_TOOL,
    label: "Ask the user",
    description: ASK_DESCRIPTION,
    annotations: TASK_TOOL_ANNOTATIONS[ASK_TOOL],
    parameters: Type.Object({
      question: Type.String({ description: "Self-contained: what you need, why, and the choices" }),
    }),
    ...TASK_TOOL_OPTIONS,
    async execute(_id, params): Promise<AgentToolResult<unknown>> {
      const question = params.question.trim();
      if (question === "") throw new Error("question must not be empty. State what you need from the user.");
      if (question.length > LIMITS.summaryChars) throw createLimitError("question", LIMITS.summaryChars, "characters");
      delivery.disableKeepOpen();
      return buildResult("The task halts until the user answers. End your turn.", { question }, true);
    },
  });
}

export function registerVerdictTool(pi: ExtensionAPI): void {
  const parameters: TSchema = Type.Object({
    ...createVerdictSchema().properties,
    suggestions: Type.Optional(
      Type.Array(Type.String(), { description: "Findings that do not block the work. The user sees them" }),
    ),
  });
  pi.registerTool({
    name: VERDICT_TOOL,
    label: "Verdict",
    description: VERDICT_DESCRIPTION,
    annotations: TASK_TOOL_ANNOTATIONS[VERDICT_TOOL],
    parameters,
    outputSchema: parameters,
    ...TASK_TOOL_OPTIONS,
    // `notes` is required, and may be empty.
    prepareArguments: (args) => removeBlankArguments(args, ["notes"]),
    async execute(_id, params): Promise<AgentToolResult<unknown>> {
      const { passed, notes, evidence: rawEvidence, suggestions: rawSuggestions = [] } = params as ReviewResult;
      const evidence = rawEvidence.filter((item) => item.trim() !== "");
      const suggestions = rawSuggestions.map((item) => item.trim()).filter(Boolean);
      if (passed && evidence.length === 0)
        throw new Error("evidence must not be empty when passed is true. State what you ran and what it showed.");
      if (!passed && notes.trim() === "")
        throw new Error("notes must not be empty when passed is false. State what must change.");
      return buildResult("The verdict is recorded.", { passed, notes, evidence, suggestions }, true);
    },
  });
}

/** Some models pass null or an empty string for an optional parameter instead of omitting it. */
function removeBlankArguments(args: unknown, requiredNames: string[] = []): Record<string, unknown> {
  const entries = Object.entries(args ?? {});
  return Object.fromEntries(
    entries.filter(([name, value]) => requiredNames.includes(name) || (value !== null && value !== "")),
  );
}

function buildResult(
  text: string,
  details: ReviewResult | { question: string },
  terminate: boolean,
): AgentToolResult<unknown> {
  return { content: [{ type: "text", text }], details, structuredContent: details, terminate };
}

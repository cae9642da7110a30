// pi runs `tool_call` hooks only for a real tool call, and has no dry run. This module makes a real bash call and
// intercepts it in `execute`. It relies on `ctx.tools` containing the same object that pi executes.
import type { ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { formatSingleLine } from "../../text/sanitize.ts";
import { extractText, type ToolCall } from "../tool-call.ts";

const MAX_PLACEHOLDER_CHARS = 200;

type Tool = ExtensionToolContext["tools"][number];
type Execute = Tool["execute"];

export type BashRunner = (runOriginal: () => ReturnType<Execute>, ...call: Parameters<Execute>) => ReturnType<Execute>;

interface DryRun {
  callerId: string;
  command: string;
  /** The call's arguments: a shell comment. Only an intercepted tool replaces them with `command`. */
  placeholderArgs: object;
  /** Distinguishes this call from others with the same `callerId`. */
  signal: AbortSignal;
  /** True once `prepareArguments` has replaced the placeholder. */
  isSubstituted?: boolean;
  /** The command that reached `execute`. Undefined if a hook blocked the call. */
  approvedCommand?: unknown;
}

/** The error messages that pi's bash tool expects from its `operations.exec`, and formats for the model. */
export const BASH_ERRORS = { aborted: "aborted", timedOut: (seconds: number): string => `timeout:${seconds}` };

const dryRuns = new Set<DryRun>();
/** Maps each intercepted bash tool to the function that executes its calls other than dry runs. */
const runners = new WeakMap<Tool, BashRunner>();

export function getActiveBashTool(ctx: ExtensionToolContext): Tool {
  const bash = ctx.tools.find(({ name }) => name === "bash");
  if (!bash) throw new Error("Shell commands are disabled in this session: pi's bash tool is not active.");
  return bash;
}

/** Returns `command` as rewritten by the hooks, or throws if one blocks it. The command is never executed. */
export async function runBashHooks(command: string, { toolCallId, ctx, signal }: ToolCall): Promise<string> {
  interceptCalls(getActiveBashTool(ctx));
  const placeholderArgs = { command: `# ${formatSingleLine(command, MAX_PLACEHOLDER_CHARS)}` };
  const run: DryRun = {
    callerId: toolCallId,
    command,
    placeholderArgs,
    signal: AbortSignal.any(signal ? [signal] : []),
  };
  dryRuns.add(run);
  const { result } = await ctx
    .executeTool("bash", placeholderArgs, { signal: run.signal })
    .finally(() => dryRuns.delete(run));
  signal?.throwIfAborted();
  // pi rebuilds its tools whenever an extension adds one, and the new bash is not intercepted.
  if (!run.isSubstituted)
    throw new Error("The bash tool's hooks could not check this command. Try again, or use bash.");
  if (typeof run.approvedCommand === "string") return run.approvedCommand;
  throw new Error(`The bash tool's hooks blocked this command: ${extractText(result.content)}`);
}

/** Makes `runner` execute all calls of `bash` other than dry runs. */
export function setBashRunner(bash: Tool, runner: BashRunner): void {
  interceptCalls(bash);
  runners.set(bash, runner);
}

function interceptCalls(bash: Tool): void {
  if (runners.has(bash)) return;
  const execute = bash.execute.bind(bash);
  bash.execute = async (...call) => {
    const [id, input, signal] = call;
    const callerRuns = [...dryRuns].filter(({ callerId }) => id.startsWith(`${callerId}/`));
    if (callerRuns.length === 0) return (runners.get(bash) as BashRunner)(() => execute(...call), ...call);
    const run = callerRuns.find((run) => run.signal === signal);
    if (run) run.approvedCommand = (input as { command?: unknown }).command;
    return {
      content: [{ type: "text", text: "Dry run: the command was checked and not executed." }],
      details: undefined,
    };
  };
  const prepare = bash.prepareArguments?.bind(bash) ?? ((args) => args);
  bash.prepareArguments = (args) => {
    const run = dryRuns.values().find(({ placeholderArgs }) => placeholderArgs === args);
    if (run) run.isSubstituted = true;
    return prepare(run ? { command: run.command } : args);
  };
  runners.set(bash, (runOriginal) => runOriginal());
}

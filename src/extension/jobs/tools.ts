// The job tool definitions. They are sent with every request, so usage advice belongs in the tool results instead.

import { StringEnum } from "@earendil-works/pi-ai";
import type { AgentToolResult, ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Static, type TObject, type TProperties, Type } from "typebox";
import { JOB_STATES, type JobResult } from "../../jobs/format.ts";
import { validateWakePattern } from "../../jobs/request.ts";
import { truncateEnd } from "../../text/truncate.ts";
import { setBashRunner } from "../pi-internals/bash-tool.ts";
import type { ToolCall } from "../tool-call.ts";
import { createToolRenderers } from "../ui/transcript.ts";
import { createBackgroundRunner } from "./background.ts";
import { handleJobInput } from "./input-handler.ts";
import type { SessionJobs } from "./session-jobs.ts";
import { summarizeJobs } from "./summaries.ts";
import {
  handleJobStart,
  handleJobStop,
  handleJobWait,
  handleListJobs,
  handleSetPattern,
  handleShowJob,
} from "./tool-handlers.ts";

const JobResultSchema = Type.Object({
  id: Type.String(),
  name: Type.String(),
  command: Type.String(),
  state: StringEnum(JOB_STATES),
  running: Type.Boolean(),
  exit_code: Type.Union([Type.Number(), Type.Null()]),
  elapsed: Type.Number({ description: "Seconds" }),
  log: Type.String(),
  matched: Type.Optional(Type.String()),
  left: Type.Optional(Type.Array(Type.Number(), { description: "Pids that a finished job left running" })),
  tail: Type.Optional(Type.String()),
});

const READ_ONLY_ANNOTATIONS = { readOnlyHint: true, openWorldHint: false };

const optionalString = Type.Optional(Type.String());
const optionalBoolean = Type.Optional(Type.Boolean());
const optionalNumber = Type.Optional(Type.Number());

export function registerJobTools(pi: ExtensionAPI, getJobs: () => SessionJobs): void {
  const runner = createBackgroundRunner(getJobs);
  const singleJobRenderers = {
    summarizeCall: ({ id }: { id?: string }) => ({ subject: String(id ?? "") }),
    summarizeResult: summarizeJob,
  };

  pi.registerTool({
    name: "job_start",
    label: "Start job",
    description:
      "Run a slow or endless bash script in the background. Its exit wakes you, so end your turn; don't poll. wake_on: regex; a matching line wakes you too, once unless repeat. tty: give it a terminal. timeout_sec kills it.",
    outputSchema: JobResultSchema,
    // This hook is where pi exposes its built-in bash tool to an extension.
    prepareLoadout({ declared }): undefined {
      for (const tool of declared) if (tool.name === "bash") setBashRunner(tool, runner);
    },
    ...defineParameters(
      {
        command: Type.String(),
        name: optionalString,
        cwd: optionalString,
        timeout_sec: optionalNumber,
        wake_on: optionalString,
        repeat: optionalBoolean,
        tty: optionalBoolean,
      },
      (params, call) => handleJobStart(getJobs(), params, call),
    ),
    ...createToolRenderers<{ command: string }, JobResult>("job_start", {
      summarizeCall: ({ command }) => ({ subject: String(command ?? "").slice(0, 1000), body: String(command ?? "") }),
      summarizeResult: summarizeJob,
    }),
  });

  pi.registerTool({
    name: "jobs",
    label: "Jobs",
    description: `List jobs, show or grep one's log, or set its wake_on ("off" removes it).`,
    // A pattern changes only which wakes this session receives.
    annotations: READ_ONLY_ANNOTATIONS,
    outputSchema: Type.Object({ jobs: Type.Array(JobResultSchema) }),
    ...defineParameters(
      {
        id: optionalString,
        lines: optionalNumber,
        grep: optionalString,
        wake_on: optionalString,
        repeat: optionalBoolean,
      },
      async ({ id, lines, grep, wake_on, repeat }, call) => {
        if (wake_on) {
          if (!id?.trim()) throw new Error("wake_on requires id. Specify the job whose pattern to set.");
          if (grep) throw new Error("wake_on and grep cannot be combined. Make one call for each.");
          return handleSetPattern(getJobs(), { id, wake_on, repeat }, call);
        }
        validateWakePattern(undefined, repeat);
        if (id?.trim()) return handleShowJob(getJobs(), { id, lines, grep }, call);
        if (grep) throw new Error("grep requires id. Specify the job whose log to search.");
        return handleListJobs(getJobs(), call);
      },
    ),
    ...createToolRenderers("jobs", {
      summarizeCall: singleJobRenderers.summarizeCall,
      summarizeResult: ({ jobs }: { jobs: JobResult[] }) => summarizeJobs(jobs),
    }),
  });

  pi.registerTool({
    name: "job_stop",
    label: "Stop job",
    description: "Kill a job and its children.",
    outputSchema: JobResultSchema,
    ...defineParameters({ id: Type.String() }, ({ id }, call) => handleJobStop(getJobs(), id, call)),
    ...createToolRenderers("job_stop", singleJobRenderers),
  });

  pi.registerTool({
    name: "job_wait",
    label: "Wait for job",
    description: "Block until a job exits or matches. Only if you can't end your turn.",
    annotations: READ_ONLY_ANNOTATIONS,
    outputSchema: JobResultSchema,
    ...defineParameters({ id: Type.String(), timeout_sec: optionalNumber }, ({ id, timeout_sec }, call) =>
      handleJobWait(getJobs(), id, timeout_sec, call),
    ),
    ...createToolRenderers("job_wait", singleJobRenderers),
  });

  pi.registerTool({
    name: "job_input",
    label: "Type into job",
    description: "Type into a tty job.",
    outputSchema: JobResultSchema,
    ...defineParameters({ id: Type.String(), text: Type.String(), enter: optionalBoolean }, (params, call) =>
      handleJobInput(getJobs(), params, call),
    ),
    ...createToolRenderers<{ id: string; text: string }, JobResult>("job_input", {
      summarizeCall: ({ id = "", text = "" }) => ({ subject: `${id} ${text}`.slice(0, 1000), body: String(text) }),
      summarizeResult: summarizeJob,
    }),
  });
}

/**
 * Builds a tool's `parameters` and an `execute` that rejects unknown parameters. pi accepts them, so a misspelled
 * `timeout_sec` would otherwise be ignored.
 */
function defineParameters<Properties extends TProperties, Details>(
  properties: Properties,
  run: (params: Static<TObject<Properties>>, call: ToolCall) => Promise<AgentToolResult<Details>>,
): Pick<ToolDefinition<TObject<Properties>, Details>, "parameters" | "prepareArguments" | "execute"> {
  const knownNames = Object.keys(properties);
  return {
    // Some providers reject a schema without `required`, even if it would be empty.
    parameters: Type.Object(properties, { required: knownNames.filter((name) => !Type.IsOptional(properties[name])) }),
    prepareArguments: (args) =>
      (knownNames.includes("timeout_sec") ? renameTimeoutAlias(args) : args) as Static<TObject<Properties>>,
    async execute(toolCallId, params, signal, _update, ctx): Promise<AgentToolResult<Details>> {
      const [unknownName] = Object.entries(params).find(([name, value]) => value && !knownNames.includes(name)) ?? [];
      if (unknownName === undefined) return run(params, { toolCallId, ctx, signal });
      throw new Error(
        `Unknown parameter ${JSON.stringify(truncateEnd(unknownName, 60))}. Expected one of: ${knownNames.join(", ")}.`,
      );
    },
  };
}

/** Models confuse `timeout_sec` with the `timeoutSeconds` of `until`. Declaring both would cost bytes in every request. */
function renameTimeoutAlias(args: unknown): unknown {
  const { timeoutSeconds, ...others } = (args ?? {}) as Record<string, unknown>;
  return timeoutSeconds ? { ...others, timeout_sec: others.timeout_sec || timeoutSeconds } : args;
}

function summarizeJob(job: JobResult): ReturnType<typeof summarizeJobs> {
  return summarizeJobs([job]);
}

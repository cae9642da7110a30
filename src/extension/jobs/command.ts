// The `/jobs` command and its subcommands.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { formatJobStatus, formatLogPath, formatOrphanProcesses, joinSentences } from "../../jobs/format.ts";
import type { Job } from "../../jobs/job.ts";
import { readLogTail } from "../../jobs/output.ts";
import { parsePatternChange } from "../../jobs/request.ts";
import { type CompletionItem, createCommandHandler, createCompleter } from "../ui/commands.ts";
import { openJobsPanel } from "./panel.ts";
import type { SessionJobs } from "./session-jobs.ts";
import {
  restartJobForUser,
  setPatternForUser,
  startJobForUser,
  stopAllJobsForUser,
  stopJobForUser,
} from "./user-actions.ts";

const USAGE =
  "Usage: /jobs, /jobs start [--tty] COMMAND, /jobs log ID, /jobs watch ID PATTERN, /jobs mute ID, /jobs restart ID, or /jobs stop ID|all";
const PLAIN_TEXT_LINE_COUNT = 50;
const MAX_ID_COMPLETIONS = 100;
const TTY_FLAG = /^--tty(?:\s+|$)/;
const SUBCOMMANDS: CompletionItem[] = [
  { value: "log", description: "Follow a job's log" },
  { value: "start", description: "Run a command as a job" },
  { value: "watch", description: "Wake the agent when a job's output matches a pattern" },
  { value: "mute", description: "Remove a job's pattern" },
  { value: "restart", description: "Stop a job and run it again" },
  { value: "stop", description: "Kill a job and its children" },
];

export function registerJobsCommand(pi: ExtensionAPI, getJobs: () => SessionJobs): void {
  pi.registerCommand("jobs", {
    description: "Background jobs and their live logs",
    getArgumentCompletions: createCompleter((words) => listCompletions(getJobs(), words)),
    handler: createCommandHandler(async (args, ctx) => {
      const jobs = getJobs();
      const [, subcommand, rest = ""] = /^(\S*)\s*(.*)$/s.exec(args) ?? [];
      if (!subcommand) return openJobsPanel(jobs, ctx);
      if (!rest || !SUBCOMMANDS.some(({ value }) => value === subcommand)) throw new Error(USAGE);
      if (subcommand === "start")
        return startJobForUser(jobs, { command: rest.replace(TTY_FLAG, ""), cwd: "", tty: TTY_FLAG.test(rest) });
      if (subcommand === "stop" && rest === "all") return stopAllJobsForUser(jobs);
      if (subcommand === "watch") {
        const [, id, pattern = ""] = /^(\S+)\s+(.+)$/s.exec(rest) ?? [];
        if (!id) throw new Error(USAGE);
        return setPatternForUser(jobs, await jobs.find(id), parsePatternChange(pattern));
      }
      const job = await jobs.find(rest);
      if (subcommand === "mute") return setPatternForUser(jobs, job, undefined);
      if (subcommand === "stop") return stopJobForUser(jobs, job);
      return subcommand === "restart" ? restartJobForUser(jobs, job) : showLog(jobs, ctx, job);
    }),
  });
}

async function showLog(jobs: SessionJobs, ctx: ExtensionContext, job: Job): Promise<string | undefined> {
  if (ctx.mode === "tui") return openJobsPanel(jobs, ctx, jobs.getDisplayId(job));
  const headline = joinSentences(
    formatJobStatus(job, jobs.getDisplayId(job)),
    formatOrphanProcesses(job),
    formatLogPath(job),
  );
  return `${headline}\n${readLogTail(job, PLAIN_TEXT_LINE_COUNT)}`;
}

function listCompletions(jobs: SessionJobs, [subcommand, ...rest]: string[]): CompletionItem[] {
  if (subcommand === undefined) return SUBCOMMANDS;
  if (rest.length > 0) return [];
  const running = jobs.running.map(({ id, name }) => ({ value: id, description: name }));
  if (subcommand === "watch" || subcommand === "mute") return running;
  if (subcommand === "stop") return [...running, { value: "all", description: "Every job of this session" }];
  const ids = subcommand === "log" || subcommand === "restart" ? jobs.listIds().slice(0, MAX_ID_COMPLETIONS) : [];
  return ids.map((id) => ({ value: id, description: jobs.tryRead(id)?.name }));
}

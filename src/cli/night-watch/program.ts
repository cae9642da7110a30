// Defines the subcommands and flags of both `night-watch` and /watch. Each subcommand's module is loaded on demand.

import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { assertSupportedPlatform } from "../../process/executables.ts";
import { sanitizeText } from "../../text/sanitize.ts";
import { getErrorMessage, hasErrorCode, UsageError } from "../../util/errors.ts";
import { isSlashCommand } from "./context.ts";
import { addMetricFlags, addSharedFlags, NoCriteriaFlag, parseGlobList, parseText } from "./flags.ts";
import { splitSlashArguments } from "./slash-arguments.ts";
import { SUBCOMMANDS, type Subcommand } from "./subcommands.ts";

declare const PACKAGE_VERSION: string;

const HELP_FOOTER = `
Without a subcommand, shows the task's progress. The slug defaults to the newest task.
wait and --wait exit 0 DONE, 3 HALT_STAGNANT, 4 HALT_BUDGET, 5 HALT_ERROR, 6 STOPPED, 7 HALT_BLOCKED.

Examples:
  night-watch start "Add a --json flag to the export command"
  night-watch start --criteria "npm test" "Make the failing tests pass"
  night-watch start --plan docs/plan.md`;

const AGENT_ADVICE = `
Starting a task from this conversation:
  The worker and the reviewer see none of it, so write a self-contained goal: the result, the files, the decisions
  and constraints, and how to check it. Pass a long goal on stdin with --goal-file -.
  The project's test command is used if it passes now. If the task is to make it pass, give it as --criteria.
  The end of the task wakes this session. Do not use --wait, wait or follow, and do not poll.`;

/** pi sets PI_SESSION_ID for its bash tool, so only an agent that reads the help pays for this text. */
function getAgentAdvice(): string {
  return process.env.PI_SESSION_ID && !isSlashCommand ? AGENT_ADVICE : "";
}

const TEXT_AS_FLAG = /unknown option '-[^']*\s/;
const DASH_ADVICE = "Put -- before an argument that starts with a dash.\n";

export function createProgram(): Command {
  const program = new Command(isSlashCommand ? "/watch" : "night-watch")
    .description(
      "Runs a worker agent in rounds until the criteria and an independent reviewer confirm that the goal is met.",
    )
    .version(PACKAGE_VERSION)
    .usage("[subcommand] [options]")
    .argument("[slug]")
    .enablePositionalOptions()
    .helpCommand(true)
    .addHelpText("after", HELP_FOOTER)
    .addHelpText("after", getAgentAdvice)
    .configureOutput({ outputError: (error, write) => write(TEXT_AS_FLAG.test(error) ? error + DASH_ADVICE : error) })
    .exitOverride()
    .action(async (slug) => (await import("./status.ts")).runDefaultCommand(slug));
  const addSubcommand = (name: Subcommand, args = ""): Command => {
    const command = program.command(name).description(SUBCOMMANDS[name]);
    return args ? command.arguments(args) : command;
  };

  addMetricFlags(addSharedFlags(addSubcommand("start", "[goal...]")))
    .addOption(new NoCriteriaFlag())
    .option("--force", "start although the criteria command is not found")
    .addHelpText("after", getAgentAdvice)
    .option("--review <rubric>", "what the reviewer should look for", parseText)
    .option("--slug <name>", "the task's name (default: from the goal)", parseText)
    .option("--goal-file <path>", "read the goal from a file, or - for stdin", parseText)
    .option(
      "--plan <file>",
      "review and commit the open items of a Markdown checklist or a prd.json one by one",
      parseText,
    )
    .option("--worktree", "start from HEAD, and commit the work to a new branch")
    .option("--in-place", "let the worker edit the checkout itself, and run the criteria there")
    .option("--after <slug>", "start once that task has ended", parseText)
    .option("--from <slug>", "start from that task's branch, once it is DONE", parseText)
    .action(async (words, flags) => (await import("./start.ts")).runStart(words, flags));
  addSubcommand("status", "[dir] [slug]")
    .option("--json", "print JSON")
    .action(async (dir, slug, flags) => (await import("./status.ts")).runStatus(dir, slug, flags));
  addSubcommand("follow", "[slug]").action(async (slug) => (await import("./wait.ts")).runFollow(slug));
  addSubcommand("wait", "[slug]").action(async (slug) => (await import("./wait.ts")).runWait(slug));
  addSubcommand("list")
    .option("--json", "print JSON")
    .action(async (flags) => (await import("./status.ts")).runList(flags));
  addSubcommand("note", "<words...>")
    .usage("[slug] <text...>")
    .action(async (words) => (await import("./note.ts")).runNote(words));
  addSubcommand("stop", "[slug]")
    .option("--all", "every task of this project")
    .action(async (slug, flags) => (await import("./stop.ts")).runStop(slug, flags));
  addSharedFlags(addSubcommand("resume", "[slug]"))
    .option("--note <text>", "add this to the goal, or answer the question", parseText)
    .option("--rebase", "move the base to the tip of the branch that the task started from")
    .option("--unpin <globs>", "let the worker change these pinned files", parseGlobList)
    .action(async (slug, flags) => (await import("./start.ts")).runResume(slug, flags));
  addSubcommand("report", "[slug]")
    .option("--html <file>", "write a self-contained HTML file instead", parseText)
    .option("--pr", "print a pull request description")
    .option("--all", "every task of this project")
    .action(async (slug, flags) => (await import("./report.ts")).runReport(slug, flags));
  addSubcommand("diff", "[slug]")
    .option("--round <n>", "only this round's changes", parseText)
    .option("--stat", "print a summary of the changed files instead")
    .action(async (slug, flags) => (await import("./report.ts")).runDiff(slug, flags));
  addSubcommand("log", "[slug]")
    .option("--round <n>", "only this round", parseText)
    .option("--html <file>", "write a self-contained HTML file instead", parseText)
    .action(async (slug, flags) => (await import("./report.ts")).runLog(slug, flags));
  addSubcommand("apply", "[slug]")
    .option("--round <n>", "the work as it was at the end of this round", parseText)
    .option("--force", "replace your conflicting edits after saving them, on whichever branch is checked out")
    .action(async (slug, flags) => (await import("./apply.ts")).runApply(slug, flags));
  addSubcommand("merge", "[slug...]")
    .option("--all", "every DONE branch of this project, except those with exceptions or unverified work")
    .option("--squash", "make one ordinary commit for each task")
    .action(async (slugs, flags) => (await import("./merge.ts")).runMerge(slugs, flags));
  addSubcommand("undo", "[slug]")
    .option("--round <n>", "revert to the end of this round instead of the start", parseText)
    .option("--force", "also revert your conflicting edits, after saving them")
    .action(async (slug, flags) => (await import("./undo.ts")).runUndo(slug, flags));
  addSubcommand("advance", "[dir] [slug]")
    .option("--all", "every task of this user, in any project")
    .action(async (dir, slug, flags) => (await import("./advance.ts")).runAdvance(dir, slug, flags));
  addSubcommand("doctor").action(async () => (await import("./doctor.ts")).runDoctor());
  addSubcommand("schedule", "[cron|launchd|systemd]").action(async (kind) =>
    (await import("./schedule.ts")).runSchedule(kind),
  );
  addSubcommand("clean", "[slug]")
    .option("--force", "discard work that is not applied or merged, and save no file")
    .option("--all", "every ended task of this project that needs no --force")
    .action(async (slug, flags) => (await import("./clean.ts")).runClean(slug, flags));
  return program;
}

export async function runNightWatch(args: string[]): Promise<void> {
  // A closed pipe, as in `night-watch diff | head`, is not an error.
  process.stdout.on("error", (error) => process.exit(hasErrorCode(error, "EPIPE") ? 0 : 1));
  try {
    assertSupportedPlatform();
    const program = createProgram();
    await program.parseAsync(isSlashCommand ? splitSlashArguments(readFileSync(0, "utf8"), program) : args, {
      from: "user",
    });
  } catch (error) {
    // commander has already printed its error message or the help.
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else {
      process.stderr.write(`error: ${sanitizeText(getErrorMessage(error))}\n`);
      process.exitCode = error instanceof UsageError ? 2 : 1;
    }
  }
}

/** The subcommands and their descriptions, for the help and for completion in pi. */
export const SUBCOMMANDS = {
  start: "check the set-up, then start a task in the background",
  status: "show the goal, rounds, verdicts and reports",
  follow: "watch a task live",
  wait: "block until a task ends",
  list: "list all of this user's tasks",
  note: "add to the goal, for the worker and the reviewer",
  stop: "stop a task and kill its processes",
  resume: "continue a task that has ended",
  report: "print a task's report as Markdown",
  diff: "print a task's changes as a patch",
  log: "print the messages and tool calls of the worker and reviewers",
  apply: "apply a task's work to the checkout",
  merge: "merge DONE branches into the current branch, if their criteria pass on the result",
  undo: "take a task's work back out of the checkout and off its branch",
  advance: "recover tasks after a reboot or a kill",
  doctor: "check that a task could run here",
  schedule: "print a scheduler entry that runs advance --all",
  clean: "remove a finished task's files, worktree and branch",
} as const;

export type Subcommand = keyof typeof SUBCOMMANDS;

/** The first argument when pi runs the executable for /watch. The text after /watch is passed on stdin. */
export const SLASH_COMMAND_FLAG = "--typed-in-pi";

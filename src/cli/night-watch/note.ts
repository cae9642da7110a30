import { addNote } from "../../night-watch/commands/note.ts";
import { listAllTasks } from "../../night-watch/state/discovery.ts";
import { getEndState } from "../../night-watch/state/manifest.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { UsageError } from "../../util/errors.ts";
import { findCurrentTask, isProjectSlug, print } from "./context.ts";

export function runNote(words: string[]): void {
  const [first = "", ...rest] = words;
  // A word that equals another project's slug is probably part of the note, unless exactly one argument follows it.
  const startsWithSlug =
    isProjectSlug(first) ||
    (rest.length === 1 && first.includes("-") && listAllTasks().some(({ slug }) => slug === first));
  if (startsWithSlug && rest.length === 0)
    throw new UsageError(`The note text is missing. Usage: night-watch note ${first} <text>`);
  const task = findCurrentTask(startsWithSlug ? first : undefined);
  const text = (startsWithSlug ? rest : words).join(" ");
  addNote(task, text);
  const effectiveTime = getEndState(task.readManifest())
    ? `once you resume it: night-watch resume ${task.slug}`
    : "from the worker's next step.";
  print(`Added to the goal of ${task.slug}: ${formatSingleLine(text, 200)}`, `It applies ${effectiveTime}`);
}

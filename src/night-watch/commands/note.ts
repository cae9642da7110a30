import { UsageError } from "../../util/errors.ts";
import { createLimitError, LIMITS } from "../../util/limits.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { getTaskState } from "../state/manifest.ts";
import { mirrorFile } from "../state/mirror.ts";
import { assertNotInsideTask } from "./caller.ts";

/** Appends a user note to the task's goal. A running worker receives it after its current tool calls. */
export function addNote(task: TaskDirectory, text: string): void {
  assertNotInsideTask();
  validateNote(text);
  if (getTaskState(task.readManifest()) === "DONE") {
    throw new Error(`${task.slug} is DONE. For more work on it: night-watch resume ${task.slug} --note "<what to do>"`);
  }
  task.notes.add({ text });
  mirrorFile(task, "notes.jsonl");
}

export function validateNote(text: string): void {
  if (text.trim() === "") throw new UsageError("The note is empty. Pass its text as an argument.");
  if (text.length > LIMITS.noteChars) throw createLimitError("The note", LIMITS.noteChars, "characters");
}

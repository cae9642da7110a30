// Helpers for slash commands: output in every pi mode, and argument completion.
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { formatSingleLine, sanitizeText } from "../../text/sanitize.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { writeToStdout } from "../pi-internals/process.ts";

const MAX_CHOICES = 50;
const MAX_DESCRIPTION_CHARS = 100;

/** Shows text to the user, never to the model. */
export function showText(ctx: ExtensionContext, text: string, level: "info" | "warning" | "error" = "info"): void {
  const sanitized = sanitizeText(text);
  if (ctx.hasUI) ctx.ui.notify(sanitized, level);
  // In JSON mode, stdout is reserved for events.
  else if (ctx.mode === "json" || level !== "info") process.stderr.write(`${sanitized}\n`);
  else writeToStdout(`${sanitized}\n`);
}

/** Wraps `run` as a command handler that shows the returned text, or the message of a thrown error. */
export function createCommandHandler(
  run: (args: string, ctx: ExtensionCommandContext) => Promise<string | undefined> | string | undefined,
): (args: string, ctx: ExtensionCommandContext) => Promise<void> {
  return async (args, ctx) => {
    try {
      const text = await run(args.trim(), ctx);
      if (text) showText(ctx, text);
    } catch (error) {
      showText(ctx, getErrorMessage(error), "error");
    }
  };
}

export interface CompletionItem {
  value: string;
  description?: string;
}

/**
 * Creates a `getArgumentCompletions` callback. `listChoices` receives the complete words and returns the candidates for
 * the next one. It should avoid I/O, because Enter selects from the previous list until it returns.
 */
export function createCompleter(
  listChoices: (words: string[]) => CompletionItem[] | Promise<CompletionItem[]>,
): (input: string) => Promise<AutocompleteItem[] | null> {
  return async (input) => {
    const words = input.trimStart().split(/\s+/);
    const partial = words.pop() ?? "";
    const matches = (await listChoices(words)).filter(({ value }) => value.startsWith(partial));
    // With a list open, Enter would select from it instead of running the complete command.
    if (matches.length === 0 || matches.some(({ value }) => value === partial)) return null;
    return matches.slice(0, MAX_CHOICES).map(({ value, description }) => ({
      // pi replaces all of the arguments with the value.
      value: [...words, value].join(" "),
      label: value,
      description: description && formatSingleLine(description, MAX_DESCRIPTION_CHARS),
    }));
  };
}

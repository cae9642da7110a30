// pi takes the word after any extension's flag as its value, so `pi -p --stay-for-wakes "fix it"` has no prompt.
// Users commonly write the arguments in that order, so the prompt is restored instead of rejected.
import { parseArgs } from "@earendil-works/pi-coding-agent";
import { truncateEnd } from "../../text/truncate.ts";
import { STAY_FLAG } from "../../wake/flags.ts";

/**
 * Prepends the prompt to stdin, which pi reads after loading extensions, or returns a warning if that is impossible.
 * Sending the prompt from an event would run it during start-up, and lose the exit code of a failed start.
 */
export function restorePromptArgument(): string | undefined {
  const { argv, stdin } = process;
  const { unknownFlags, messages, mode, print } = parseArgs(argv.slice(2));
  const valueIndex = argv.indexOf(`--${STAY_FLAG}`) + 1;
  const prompt = unknownFlags.get(STAY_FLAG);
  if (valueIndex === 0 || typeof prompt !== "string" || prompt === "true") return undefined;

  const readsStdin = mode !== "rpc" && (print || mode === "json" || !stdin.isTTY) && stdin.readableFlowing === null;
  // pi would join piped input to another prompt without a separator.
  if (!readsStdin || messages.length > 0) {
    return `pi took ${JSON.stringify(truncateEnd(prompt, 60))} as the value of --${STAY_FLAG}. Put the flag last.`;
  }
  // pi reloads extensions for each new session, and the prompt must be restored only once.
  argv.splice(valueIndex, 1);
  stdin.unshift(`${prompt}\n\n`);
  if (stdin.isTTY) {
    stdin.isTTY = false;
    stdin.push(null);
  }
  return undefined;
}

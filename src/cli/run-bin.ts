import { getErrorMessage, hasErrorCode, UsageError } from "../util/errors.ts";

/** Calls `run` with the command-line arguments. Prints an error and sets the exit code if it rejects. */
export function runBin(name: string, usage: string, run: (args: string[]) => Promise<void>): void {
  run(process.argv.slice(2)).catch((error) => {
    // The reader of stdout, such as `head`, has closed the pipe.
    if (hasErrorCode(error, "EPIPE")) return;
    const isUsageError = error instanceof UsageError;
    console.error(`${name}: ${getErrorMessage(error)}${isUsageError ? `\n${usage}` : ""}`);
    process.exitCode = isUsageError ? 2 : 1;
  });
}

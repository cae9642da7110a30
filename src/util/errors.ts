/** An invalid command line. Executables exit with code 2 for this error, and with code 1 for any other. */
export class UsageError extends Error {}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasErrorCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}

/** Returns the result of `operation`, or undefined if it fails because a path does not exist. */
export function ignoreNotFound<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasErrorCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

/** Returns the result of `operation`, or undefined if it throws. */
export function ignoreErrors<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

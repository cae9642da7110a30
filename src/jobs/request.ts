// Validates the parameters of a new job before any process starts.
import { getErrorMessage } from "../util/errors.ts";
import { createLimitError, LIMITS } from "../util/limits.ts";
import { resolveWorkingDirectory } from "../util/paths.ts";

const REGEX_LITERAL_PATTERN = /^\/.+\/[gim]{1,2}$/;

export interface JobRequest {
  command: string;
  name?: string;
  cwd: string;
  timeoutSec?: number;
  wakeOn?: string;
  repeat?: boolean;
  tty?: boolean;
}

/** Returns the request with `cwd` resolved against `baseDirectory`. Throws if a parameter is invalid. */
export function validateJobRequest(request: JobRequest, baseDirectory: string): JobRequest {
  const { command } = request;
  if (command.trim() === "") throw new Error("command is empty. Specify the script to run.");
  if (Buffer.byteLength(command) > LIMITS.scriptBytes) throw createLimitError("command", LIMITS.scriptBytes, "bytes");
  if (command.includes("\0")) throw new Error("command must not contain a NUL character.");
  validateWakePattern(request.wakeOn, request.repeat);
  return { ...request, cwd: resolveWorkingDirectory(request.cwd, baseDirectory) };
}

/** Returns the new pattern of a running job, or undefined for "off", which removes its pattern. */
export function parsePatternChange(wakeOn: string): string | undefined {
  return wakeOn === "off" ? undefined : wakeOn;
}

export function validateWakePattern(wakeOn: string | undefined, repeat: boolean | undefined): void {
  if (repeat && !wakeOn) throw new Error("repeat requires wake_on. Set wake_on to the pattern to match.");
  if (wakeOn) compilePattern("wake_on", wakeOn);
}

/** Compiles `source` as a regular expression. `parameterName` is used in error messages. */
export function compilePattern(parameterName: string, source: string): RegExp {
  if (source.length > LIMITS.patternChars) throw createLimitError(parameterName, LIMITS.patternChars, "characters");
  if (REGEX_LITERAL_PATTERN.test(source)) {
    throw new Error(
      `${parameterName} must have no slashes or flags, received ${JSON.stringify(source)}. To match either case, write [Rr]eady.`,
    );
  }
  try {
    return new RegExp(source);
  } catch (error) {
    throw new Error(
      `${parameterName}: ${getErrorMessage(error)}. Use JavaScript syntax with no flags, and a backslash before a literal ( [ * + ?`,
    );
  }
}

// `pi-wake`: writes one message to a session's inbox.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isatty } from "node:tty";
import { parseArgs } from "node:util";
import { getSessionDirectory } from "../session/directory.ts";
import { formatPathList } from "../text/format.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { getErrorMessage, hasErrorCode, UsageError } from "../util/errors.ts";
import { listDirectory } from "../util/files.ts";
import { createLimitError, LIMITS } from "../util/limits.ts";
import { getWakeRoot } from "../util/paths.ts";
import { getInboxDirectory, writeInboxMessage } from "../wake/inbox.ts";
import { readStreamWithLimit } from "./read-input.ts";

declare const PACKAGE_VERSION: string;

export const USAGE = "Usage: pi-wake [-s SESSION] [-f WHO] [--] WORDS...";
const DASH_ADVICE = 'Put -- before a message that may start with a dash: pi-wake -- "$line"';
const MAX_ERROR_CHARS = 100;
const MAX_LISTED_SESSIONS = 5;
const HELP = `${USAGE}

Wakes the agent of a pi session with a message. If pi is closed, the message is queued.
With "-", or with no words and piped input, the message is read from stdin.
${DASH_ADVICE}

  -s, --session ID  The session id or a unique prefix of it (default: $PI_SESSION_ID)
  -f, --from WHO    The sender (default: $PI_WAKE_FROM, else the calling job)
  -h, --help        Show this help
  -V, --version     Show the version

Exit codes: 0 queued, 1 unknown session or other error, 2 usage or blank text.`;

const OPTIONS = {
  session: { type: "string", short: "s" },
  from: { type: "string", short: "f" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "V" },
} as const;

export async function runPiWake(args: string[]): Promise<void> {
  const { values, positionals } = parseArguments(args);
  if (values.help || values.version) return console.log(values.help ? HELP : PACKAGE_VERSION);
  const { PI_SESSION_ID, PI_WAKE_FROM, PI_WAKE_JOB_ID } = process.env;
  // An empty `-s "$ID"` must not fall back on the caller's own session.
  const session = values.session ?? PI_SESSION_ID;
  if (!session) throw new UsageError("No session was given. Pass -s with the $PI_SESSION_ID of the agent to wake.");

  const words = positionals.join(" ");
  const text = words === "-" || (positionals.length === 0 && !isatty(0)) ? await readStdin() : words;
  if (text.trim() === "") throw new UsageError("The message is blank. Pass it as arguments or on stdin.");

  // $PI_SESSION_ID is a complete id. As a prefix, it could select another session once its own has been deleted.
  const sessionDirectory = findSessionDirectory(session, values.session !== undefined);
  const from = values.from || PI_WAKE_FROM || (PI_WAKE_JOB_ID && `job ${PI_WAKE_JOB_ID}`) || undefined;
  writeInboxMessage(sessionDirectory, { from, text: text.trimEnd() });
}

function findSessionDirectory(session: string, allowsPrefix: boolean): string {
  const hasInbox = (id: string): boolean => existsSync(getInboxDirectory(join(getWakeRoot(), id)));
  const exactDirectory = getSessionDirectory(session);
  if (hasInbox(session)) return exactDirectory;
  const ids = allowsPrefix ? listDirectory(getWakeRoot()).filter((id) => id.startsWith(session) && hasInbox(id)) : [];
  const [id] = ids;
  if (id === undefined) {
    throw new Error(
      `Unknown session ${session}: ${getWakeRoot()} has no such session. Check the id, and $PI_WAKE_DIR if you set it.`,
    );
  }
  if (ids.length === 1) return getSessionDirectory(id);
  throw new Error(
    `The prefix ${session} matches ${ids.length} sessions: ${formatPathList(ids.sort(), MAX_LISTED_SESSIONS)}. Pass a longer prefix.`,
  );
}

function parseArguments(
  args: string[],
): ReturnType<typeof parseArgs<{ options: typeof OPTIONS; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    if (!hasErrorCode(error, "ERR_PARSE_ARGS_UNKNOWN_OPTION")) throw new UsageError(getErrorMessage(error));
    throw new UsageError(
      `${formatSingleLine(getErrorMessage(error).replace(/\. To specify.*/s, ""), MAX_ERROR_CHARS)}. ${DASH_ADVICE}`,
    );
  }
}

async function readStdin(): Promise<string> {
  const bytes = await readStreamWithLimit(LIMITS.pipedMessageBytes, process.stdin);
  if (bytes) return bytes.toString();
  const { message } = createLimitError("The message", LIMITS.pipedMessageBytes, "bytes");
  throw new UsageError(`${message} Save it to a file, and send the path.`);
}

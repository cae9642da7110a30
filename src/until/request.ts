// Validates the arguments of the `until` tool and converts them to a typed request. Providers require one flat schema
// for all six actions, so the schema cannot express which parameters each action accepts.
import { resolve } from "node:path";
import { formatDuration } from "../text/duration.ts";
import { formatFullLocalTime } from "../text/local-time.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { createLimitError, LIMITS } from "../util/limits.ts";
import { expandHome, resolveWorkingDirectory } from "../util/paths.ts";
import { getNextCronTime } from "./cron.ts";
import { parseReminderTime } from "./time-of-day.ts";
import { type Condition, DEFAULT_LABELS, type WatchPlan } from "./watch.ts";

export interface UntilArguments {
  action: "start" | "repeat" | "list" | "status" | "complete" | "cancel";
  id?: string;
  condition?: string;
  label?: string;
  at?: string;
  cwd?: string;
  intervalSeconds?: number;
  cron?: string;
  checkTimeoutSeconds?: number;
  timeoutSeconds?: number;
  wake?: "agent" | "notify";
  paths?: string[];
  instruction?: string;
  quickRef?: string;
  contextRefs?: { label: string; target: string }[];
  immediate?: boolean;
}

export type UntilRequest =
  | { action: "start" | "repeat"; plan: WatchPlan }
  | { action: "list" }
  | { action: "status" | "complete" | "cancel"; id: string };

type ParameterName = keyof UntilArguments;
type ActionArguments = Omit<UntilArguments, "action">;

interface Signature {
  required: ParameterName[];
  optional: ParameterName[];
  /** A hint about the alternative signature of the same action, appended to error messages. */
  alternativeHint?: string;
}

const DEFAULT_SECONDS = 30;
/** The maximum interval and lifetime, which is the length of a leap year. */
const MAX_DURATION_SECONDS = 366 * 86_400;
/** A reminder's label is its entire message, so a longer label is rejected instead of truncated. */
const MAX_REMINDER_CHARS = 500;
const MAX_CRON_CHARS = 500;
const CHECK_PARAMETERS: ParameterName[] = ["cwd", "checkTimeoutSeconds"];
const RECURRENCE_PARAMETERS: ParameterName[] = [
  "label",
  "quickRef",
  "contextRefs",
  "immediate",
  "condition",
  ...CHECK_PARAMETERS,
];
const SIGNATURES: Record<UntilRequest["action"] | "reminder" | "reminderAt" | "cron", Signature> = {
  start: {
    required: ["condition"],
    optional: ["label", "intervalSeconds", "timeoutSeconds", "paths", "wake", ...CHECK_PARAMETERS],
    alternativeHint: "To start a reminder, pass label and either timeoutSeconds or at, without condition.",
  },
  reminder: {
    required: ["timeoutSeconds", "label"],
    optional: ["wake"],
    alternativeHint: "at can be used instead of timeoutSeconds. A shell watch requires condition.",
  },
  reminderAt: { required: ["at", "label"], optional: ["wake"] },
  repeat: {
    required: ["instruction", "intervalSeconds", "timeoutSeconds"],
    optional: RECURRENCE_PARAMETERS,
    alternativeHint: "cron can be used instead of intervalSeconds.",
  },
  cron: { required: ["instruction", "cron", "timeoutSeconds"], optional: RECURRENCE_PARAMETERS },
  list: { required: [], optional: [] },
  status: { required: ["id"], optional: [] },
  complete: { required: ["id"], optional: [] },
  cancel: { required: ["id"], optional: [] },
};

export function parseRequest(input: UntilArguments, context: { cwd: string; origin?: string }): UntilRequest {
  const { action, ...args } = normalizeArguments(input);
  if (action === "start" && !args.condition && (args.timeoutSeconds || args.at)) {
    if (args.at) validateParameterNames("A reminder with at", SIGNATURES.reminderAt, args);
    else validateParameterNames("A reminder", SIGNATURES.reminder, args);
    return { action, plan: planReminder(args) };
  }
  const hasCron = action === "repeat" && args.cron;
  validateParameterNames(hasCron ? '"repeat" with cron' : `"${action}"`, SIGNATURES[hasCron ? "cron" : action], args);
  if (action === "list") return { action };
  if (action === "start") return { action, plan: planShellWatch(args, context.cwd) };
  if (action === "repeat") return { action, plan: planRecurrence(args, context.cwd, context.origin) };
  return { action, id: args.id?.trim() ?? "" };
}

/** Removes blank values, and accepts `timeout_sec`, the name that the job tools use, as an alias of `timeoutSeconds`. */
export function normalizeArguments(input: object): UntilArguments {
  const { timeout_sec, ...args }: UntilArguments & { timeout_sec?: number } = removeBlankArguments(input);
  return timeout_sec ? { timeoutSeconds: timeout_sec, ...args } : args;
}

/** Removes blank and default values, because some models pass every parameter of the schema. */
function removeBlankArguments(input: object): UntilArguments {
  const pruned = Object.entries(input).map(([name, value]): [string, unknown] => [
    name,
    Array.isArray(value) ? value.filter((item) => isProvided([name, item])) : value,
  ]);
  return Object.fromEntries(pruned.filter(isProvided)) as unknown as UntilArguments;
}

function isProvided([name, value]: [string, unknown]): boolean {
  if (typeof value === "string") return value.trim() !== "" && !(name === "wake" && value === "agent");
  return typeof value === "object" && value !== null ? Object.entries(value).some(isProvided) : Boolean(value);
}

function validateParameterNames(
  subject: string,
  { required, optional, alternativeHint }: Signature,
  args: ActionArguments,
): void {
  const missing = required.filter((name) => !(name in args));
  const unexpected = Object.keys(args).filter((name) => ![...required, ...optional].includes(name as ParameterName));
  if (missing.length + unexpected.length === 0) return;
  const sentences = [
    unexpected.length > 0 && `${subject} does not accept ${formatSingleLine(unexpected.join(", "), 200)}.`,
    missing.length > 0 && `${subject} is missing ${missing.join(", ")}.`,
    required.length > 0 ? `It requires ${required.join(", ")}.` : "It accepts no other parameters.",
    optional.length > 0 && `It also accepts ${optional.join(", ")}.`,
    alternativeHint,
  ];
  throw new Error(sentences.filter(Boolean).join(" "));
}

function planReminder(args: ActionArguments): WatchPlan {
  const label = formatSingleLine(
    validateText(args.label ?? "", "A reminder's label", MAX_REMINDER_CHARS),
    MAX_REMINDER_CHARS,
  );
  return {
    definition: { kind: "reminder", label, wake: args.wake ?? "agent" },
    firstDue: args.at ? { at: parseDueTime(args.at) } : { inMs: parseLifetimeMs(args) },
  };
}

function parseDueTime(at: string): number {
  const now = Date.now();
  const dueTime = parseReminderTime(at, now);
  if (dueTime > now && dueTime - now <= MAX_DURATION_SECONDS * 1000) return dueTime;
  throw new Error(
    `at must be within the next 366 days, not ${formatFullLocalTime(dueTime)} local time. The local time is now ${formatFullLocalTime(now)}.`,
  );
}

export function planShellWatch(args: ActionArguments, sessionCwd: string): WatchPlan {
  const condition = parseCondition(args, sessionCwd);
  const paths = validateItemCount(args.paths ?? [], "paths", LIMITS.watchPaths);
  return {
    definition: {
      kind: "until",
      label: formatSingleLine(args.label ?? "", LIMITS.labelChars) || DEFAULT_LABELS.until,
      intervalMs: parseDurationMs(args.intervalSeconds, "intervalSeconds", MAX_DURATION_SECONDS),
      wake: args.wake ?? "agent",
      condition,
      paths: paths.map((path) => resolve(condition.cwd, expandHome(validateText(path, "A path", LIMITS.pointerChars)))),
    },
    lifetimeMs: args.timeoutSeconds && parseLifetimeMs(args),
    firstDue: { inMs: 0 },
  };
}

export function planRecurrence(args: ActionArguments, sessionCwd: string, origin?: string): WatchPlan {
  const lifetimeMs = parseLifetimeMs(args);
  const [schedule, firstDue] = args.cron
    ? parseCronSchedule(args.cron, lifetimeMs)
    : parseIntervalSchedule(args, lifetimeMs);
  const contextRefs = validateItemCount(args.contextRefs ?? [], "contextRefs", LIMITS.contextRefs).map(
    ({ label, target }) => {
      if (!label || !target) throw new Error("Each entry of contextRefs requires a non-empty label and target.");
      return {
        label: validateText(label, "A label in contextRefs", LIMITS.labelChars),
        target: validateText(target, "A target in contextRefs", LIMITS.pointerChars),
      };
    },
  );
  return {
    definition: {
      kind: "recurring",
      label: formatSingleLine(args.label ?? "", LIMITS.labelChars) || DEFAULT_LABELS.recurring,
      ...schedule,
      wake: "agent",
      condition: args.condition ? parseCondition(args, sessionCwd) : undefined,
      instruction: validateText(args.instruction ?? "", "instruction", LIMITS.instructionChars),
      quickRef: args.quickRef && validateText(args.quickRef, "quickRef", LIMITS.quickRefChars),
      contextRefs,
      origin,
    },
    lifetimeMs,
    firstDue: args.immediate ? { inMs: 0 } : firstDue,
  };
}

function parseIntervalSchedule(
  args: ActionArguments,
  lifetimeMs: number,
): [{ intervalMs: number }, WatchPlan["firstDue"]] {
  const intervalMs = parseDurationMs(args.intervalSeconds, "intervalSeconds", MAX_DURATION_SECONDS);
  if (args.immediate || intervalMs < lifetimeMs) return [{ intervalMs }, { inMs: intervalMs }];
  throw new Error(
    `timeoutSeconds (${args.timeoutSeconds}) must be greater than intervalSeconds (${args.intervalSeconds}), or the recurrence would expire before its first tick.`,
  );
}

function parseCronSchedule(expression: string, lifetimeMs: number): [{ cron: string }, WatchPlan["firstDue"]] {
  const cron = formatSingleLine(validateText(expression, "cron", MAX_CRON_CHARS), MAX_CRON_CHARS);
  const at = getNextCronTime(cron, Date.now());
  if (at === undefined) throw new Error(`cron expression "${cron}" matches no future date.`);
  if (at < Date.now() + lifetimeMs) return [{ cron }, { at }];
  const explanation = `timeoutSeconds is ${formatDuration(lifetimeMs)}, but cron expression "${cron}" next matches in ${formatDuration(at - Date.now())}`;
  throw new Error(`The recurrence would expire before its first tick: ${explanation}. Increase timeoutSeconds.`);
}

function parseCondition(args: ActionArguments, sessionCwd: string): Condition {
  return {
    command: validateText(args.condition ?? "", "condition", LIMITS.conditionChars),
    cwd: resolveWorkingDirectory(validateText(args.cwd ?? ".", "cwd", LIMITS.pointerChars), sessionCwd),
    timeoutMs: parseDurationMs(args.checkTimeoutSeconds, "checkTimeoutSeconds", LIMITS.checkTimeoutSeconds),
  };
}

function parseLifetimeMs({ timeoutSeconds }: Pick<UntilArguments, "timeoutSeconds">): number {
  return parseDurationMs(timeoutSeconds, "timeoutSeconds", MAX_DURATION_SECONDS);
}

function parseDurationMs(value: number | undefined, name: ParameterName, maxSeconds: number): number {
  const seconds = value ?? DEFAULT_SECONDS;
  if (seconds >= 1 && seconds <= maxSeconds) return Math.round(seconds * 1000);
  throw new Error(`${name} must be from 1 to ${maxSeconds.toLocaleString("en-US")}, not ${seconds}.`);
}

function validateText(value: string, name: string, maxChars: number): string {
  if (value.length > maxChars) throw createLimitError(name, maxChars, "characters");
  if (value.includes("\0")) throw new Error(`${name} must not contain a NUL character.`);
  return value;
}

function validateItemCount<T>(items: T[], name: ParameterName, max: number): T[] {
  if (items.length > max) throw createLimitError(name, max, "entries");
  return items;
}

// Parses the arguments of the /until and /until-repeat commands.
import { planRecurrence, planShellWatch, type UntilArguments } from "./request.ts";
import { convertTimeOfDayToCron } from "./time-of-day.ts";
import type { WatchPlan } from "./watch.ts";

const LIFETIME_SECONDS = 7 * 86_400;
const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };
/** Captures EVERY and INSTRUCTION. EVERY is a quoted string, one word, or a phrase such as "5:30 pm" or "1h 30m". */
const EVERY_AND_INSTRUCTION =
  /^(?:["'“‘]([^"'”’]+)["'”’]|([\d:]+ [ap]\.?m\.?|(?:\d+[dhm] )+\d+[hms]|\S+))(?:\s+(.+))?$/is;
const DURATION = /^(?:\d+(?:\.\d+)?[smhd])+$/i;
const REPEAT_USAGE =
  'Usage: /until-repeat EVERY INSTRUCTION. EVERY is 5m, 2h, 9:00, or a cron expression in quotes, such as "0 9 * * 1-5".';

export function parseUntilCommand(condition: string, cwd: string): WatchPlan {
  if (condition === "") throw new Error("Usage: /until <shell condition>, for example /until test -f done.txt");
  return { ...planShellWatch({ condition }, cwd), byUser: true };
}

export function parseRepeatCommand(line: string, cwd: string): WatchPlan {
  const [, quoted, word, instruction] = EVERY_AND_INSTRUCTION.exec(line) ?? [];
  const cron = quoted ?? (word?.startsWith("@") ? word : undefined);
  const schedule = parseSchedule((quoted ?? word ?? "").replaceAll(" ", "")) ?? (cron ? { cron } : undefined);
  if (!schedule || !instruction) throw new Error(REPEAT_USAGE);
  const { intervalSeconds = 1 } = schedule;
  if (intervalSeconds < 1 || intervalSeconds >= LIFETIME_SECONDS)
    throw new Error(
      `EVERY must be at least 1s and less than the lifetime of 7d, not ${quoted ?? word}. For a longer interval, ask the agent to start the recurrence.`,
    );
  return { ...planRecurrence({ ...schedule, instruction, timeoutSeconds: LIFETIME_SECONDS }, cwd), byUser: true };
}

function parseSchedule(every: string): Pick<UntilArguments, "intervalSeconds" | "cron"> | undefined {
  if (DURATION.test(every)) {
    const parts = every.toLowerCase().matchAll(/([\d.]+)(\w)/g);
    return {
      intervalSeconds: parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 0), 0),
    };
  }
  const cron = convertTimeOfDayToCron(every);
  return cron ? { cron } : undefined;
}

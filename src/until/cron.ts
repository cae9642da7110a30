// Evaluates five-field cron expressions in local time.
import { Cron } from "croner";
import { getErrorMessage } from "../util/errors.ts";

/** Limits the CPU time spent on counting missed ticks. */
const MAX_COUNTED_TICKS = 1000;

/**
 * Returns the first matching time later than `after`, or undefined if there is none. Throws if `expression` is invalid.
 */
export function getNextCronTime(expression: string, after: number): number | undefined {
  return parseCron(expression).nextRun(new Date(after))?.getTime();
}

/** Counts the matching times later than `after` and no later than `upTo`, up to MAX_COUNTED_TICKS. */
export function countCronTimes(expression: string, after: number, upTo: number): number {
  const times = parseCron(expression).enumerate(new Date(after));
  let count = 0;
  for (const time of times) {
    if (time.getTime() > upTo) break;
    count++;
    if (count === MAX_COUNTED_TICKS) break;
  }
  return count;
}

function parseCron(expression: string): Cron {
  try {
    // croner would parse an expression that contains a colon as a single date.
    if (expression.includes(":")) throw new Error("the expression contains a colon");
    // As in the system cron, "30 2,14 * * *" also runs exactly twice on the day of a daylight saving transition.
    return new Cron(expression, { mode: "5-part", fixedTimeRule: "no-wildcard" });
  } catch (error) {
    const cause = getErrorMessage(error).replace(/^CronPattern: |\.$/g, "");
    throw new Error(
      `cron must have five fields (minute, hour, day, month and weekday), such as "0 9 * * 1-5". The expression "${expression}" is invalid: ${cause}.`,
    );
  }
}

import { expect, test } from "vitest";
import { parseRepeatCommand } from "../../src/until/slash-arguments.ts";
import { HOUR } from "./support.ts";

const DAY = 24 * HOUR;

test.each([
  ["5m Look.", { intervalMs: 300_000 }],
  ["1h30m Look.", { intervalMs: 5_400_000 }],
  ["9:00 Look.", { cron: "0 9 * * *" }],
  ["23:05 Look.", { cron: "5 23 * * *" }],
  ["12am Look.", { cron: "0 0 * * *" }],
  ["5:30PM Look.", { cron: "30 17 * * *" }],
  ["5:30 pm Look.", { cron: "30 17 * * *" }],
  ["9 P.M. Look.", { cron: "0 21 * * *" }],
  ["9:00 amend it", { cron: "0 9 * * *", instruction: "amend it" }],
  ["1h 30m Look.", { intervalMs: 5_400_000 }],
  ["@daily Look.", { cron: "@daily" }],
  ['"0 9 * * 1-5" Look.', { cron: "0 9 * * 1-5" }],
  ["'*/10 * * * *' Say \"hi\"\nto it's author", { cron: "*/10 * * * *", instruction: 'Say "hi"\nto it\'s author' }],
])("parses /until-repeat %j as a seven-day recurrence", (line, definition) => {
  expect(parseRepeatCommand(line, "/")).toMatchObject({
    definition: { instruction: "Look.", ...definition },
    lifetimeMs: 7 * DAY,
  });
});

test.each(["", "5:30 pm", "daily Look.", "25:00 Look.", "0 9 * * * Look.", "5 Look.", "0s Look.", "7d Look."])(
  "rejects /until-repeat %j with the valid values of EVERY",
  (line) => {
    expect(() => parseRepeatCommand(line, "/")).toThrow("EVERY");
  },
);

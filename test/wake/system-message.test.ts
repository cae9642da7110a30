import * as fc from "fast-check";
import { expect, test } from "vitest";
import { computeDedupeKey, formatSystemNotice } from "../../src/wake/system-message.ts";

test("no headline or output can close the code block of a notice", async () => {
  const pieces = fc.array(fc.oneof(fc.string(), fc.constantFrom("\n", "\r", "```", "\n````\n", "\u2028")));
  const text = pieces.map((parts) => parts.join(""));
  const property = fc.property(text, text, (headline, output) => {
    const [, opening, ...rest] = formatSystemNotice(headline, `${output}.`).split("\n");
    const fence = /^(`{3,})output$/.exec(opening)[1];
    expect(rest.findIndex((line) => line.includes(fence))).toBe(rest.length - 1);
  });
  await fc.assert(property, { seed: 3 });
});

test.each([
  ["Job j3 ran for 1.5s at 12:07:09", "Job j14 ran for 12s at 13:00:41", true],
  ["exited with code 1", "exited with code 0", false],
  ["panic at 0xc000af12", "panic at 0xc00b3e40", true],
  ["shard a failed", "shard b failed", false],
])("%j and %j have the same dedupe key: %s", (one, other, isSame) => {
  expect(computeDedupeKey(one) === computeDedupeKey(other)).toBe(isSame);
});

test.each([
  [1, 1, true],
  [1, 2, false],
  [1, 0, false],
  [0, null, false],
])("exit codes %j and %j give the same dedupe key, regardless of wording: %s", (one, other, isSame) => {
  expect(computeDedupeKey(`status ${one}`, one) === computeDedupeKey(`status ${other ?? 0}`, other)).toBe(isSame);
});

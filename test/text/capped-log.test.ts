import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { CappedLog } from "../../src/text/capped-log.ts";
import { createTempDirectory } from "../temp-environment.ts";

test("a log stays within maxBytes, retains its start and end, and counts the truncated bytes", async () => {
  const path = join(createTempDirectory(), "log");
  const source = Array.from({ length: 40_000 }, (_, n) => `${n}\n`).join("");
  const property = fc.property(fc.array(fc.integer({ min: 1, max: 15_000 }), { maxLength: 12 }), (sizes) => {
    const log = new CappedLog(path, 10_000);
    let written = 0;
    for (const size of sizes) {
      log.write(Buffer.from(source.slice(written, written + size)));
      written += size;
      expect(statSync(path).size).toBeLessThanOrEqual(10_000);
    }
    const [head, cut = "0", tail = ""] = readFileSync(path, "utf8").split(/\n\[… (\d+) bytes cut …\]\n/);
    expect(head).toBe(source.slice(0, head.length));
    expect(tail).toBe(source.slice(head.length + Number(cut), written));
    expect(head.length).toBeGreaterThanOrEqual(Math.min(written, 2000));
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

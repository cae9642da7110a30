import { stripVTControlCharacters } from "node:util";
import { visibleWidth } from "@earendil-works/pi-tui";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createMessageRenderer, createToolRenderers, type Summary } from "../../../src/extension/ui/transcript.ts";
import { anyText, theme, UNSAFE_CONTROL_CODE } from "./support.ts";

/** Renders a tool call, its result and a wake as pi does. */
function renderAll(summary: Summary, text: string, { expanded = false, isError = false, width = 60 }) {
  const tool = createToolRenderers("tool", {
    summarizeCall: () => ({ subject: text, body: text }),
    summarizeResult: () => summary,
  });
  const message = { content: [{ type: "text" as const, text }], details: {} };
  const context = { expanded, isError, isPartial: false, outputPad: 1 } as never;
  const [call = [], result = [], wake = []] = [
    tool.renderCall?.({}, theme, context),
    tool.renderResult?.(message, context, theme, context),
    createMessageRenderer(() => summary)(message as never, context, theme),
  ].map((component) => component?.render(width));
  return { call, result, wake };
}

const SUMMARY: Summary = {
  rows: [{ tone: "success", id: "j1", title: "x".repeat(99), note: "exit 0" }],
  preview: "end",
};
const renderResultLines = (options: object) =>
  renderAll(SUMMARY, "all of it", options).result.map(stripVTControlCharacters);

test("shows the rows and preview of a result, and its body when expanded", () => {
  expect(renderResultLines({})).toEqual([expect.stringMatching(/^✓ j1 x+… {2}exit 0$/), "  end"]);
  expect(renderResultLines({ expanded: true })[1]).toBe("  all of it");
});

test("an error is shown as its text", () => {
  expect(renderResultLines({ isError: true })).toEqual(["all of it"]);
});

test("no text or width makes a line too wide or emits a control code", async () => {
  const options = fc.record({ expanded: fc.boolean(), isError: fc.boolean(), width: fc.integer({ min: 4, max: 60 }) });
  const property = fc.property(anyText, options, (text, options) => {
    const rows = Array(10).fill({ tone: "info", id: text, title: text, note: text });
    for (const line of Object.values(renderAll({ rows, preview: text }, text, options)).flat()) {
      expect(visibleWidth(line)).toBeLessThanOrEqual(options.width);
      expect(line).not.toMatch(UNSAFE_CONTROL_CODE);
    }
  });
  await fc.assert(property, { seed: 9, numRuns: 60 });
});

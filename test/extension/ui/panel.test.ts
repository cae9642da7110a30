import { appendFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { type TuiMouseEvent, visibleWidth } from "@earendil-works/pi-tui";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Panel } from "../../../src/extension/ui/panel.ts";
import { PanelScreen } from "../../../src/extension/ui/panel-screen.ts";
import { createTempDirectory } from "../../temp-environment.ts";
import { anyText, theme, UNSAFE_CONTROL_CODE } from "./support.ts";

const [UP, DOWN, PAGE_UP, ENTER, ESCAPE] = ["\x1b[A", "\x1b[B", "\x1b[5~", "\r", "\x1b"];

// biome-ignore lint/suspicious/noControlCharactersInRegex: pi marks the cursor with these.
const CURSOR_MARKERS = /\x1b_pi:[^\x07]*\x07/g;

function openPanel(panel: Partial<Panel<{ id: string }>>, items = [{ id: "a" }], rows = 12) {
  const close = vi.fn();
  const completePanel: Panel<{ id: string }> = {
    ...{ title: "Jobs", emptyMessage: "None.", listItems: () => items },
    buildRow: ({ id }) => ({ tone: "running", id, title: "job" }),
    getText: ({ id }) => ({ text: `about ${id}` }),
    ...panel,
  };
  const screen = new PanelScreen(completePanel, items, {
    tui: { requestRender() {}, terminal: { rows } },
    theme,
    close,
  });
  onTestFinished(() => screen.dispose());
  const renderText = () => stripVTControlCharacters(screen.render(70).join("\n"));
  const press = (...keys: string[]) => {
    for (const key of keys) screen.handleInput(key);
    return renderText();
  };
  renderText();
  return { screen, renderText, press, close };
}

function createNumberedLog(lines: number) {
  const file = join(createTempDirectory(), "log");
  writeFileSync(file, Array.from({ length: lines }, (_, index) => `line ${index + 1}.\n`).join(""));
  return file;
}

test("follows a log until it is scrolled up, and again after scrolling to its end", async () => {
  const file = createNumberedLog(100);
  let refreshes = 0;
  const { renderText, press } = openPanel({
    getText: () => ({ file, follow: true, caption: `refresh ${++refreshes}` }),
  });
  appendFileSync(file, "10%\r\x1b[32m100%\x1b[0m");
  await expect.poll(renderText).toMatch(/following.*line 100\. +│\n│ 100% /s);
  const scrolled = press(PAGE_UP).split("\n").slice(3);
  expect(scrolled[0]).toContain("line 87.");
  appendFileSync(file, "\nlater\n");
  await expect.poll(renderText).toContain(`refresh ${refreshes + 1}`);
  expect(renderText().split("\n").slice(3)).toEqual(scrolled);
  expect(press("g")).toContain("line 1.");
  expect(press("G")).toMatch(/following.*later/s);
});

test("shows the remaining text of a log that is truncated while scrolled up", async () => {
  const file = createNumberedLog(100);
  const { renderText, press } = openPanel({ getText: () => ({ file, follow: true }) });
  press(PAGE_UP);
  writeFileSync(file, "truncated\n");
  await expect.poll(renderText).toContain("truncated");
});

test("searches a large log backwards, ignores colour codes and wraps around", async () => {
  const file = createNumberedLog(50_000);
  appendFileSync(
    file,
    `an \x1b[31mERR\x1b[0mor (x)\n${"filler\n".repeat(20_000)}last error (x)\n${"filler\n".repeat(50)}`,
  );
  const { renderText, press } = openPanel({ getText: () => ({ file, follow: true }) });
  for (const [keys, expectedText] of [
    [["/", ..."error (x", ENTER], "last error (x)"],
    [["n"], "an ERRor (x)"],
    [["n"], "last error (x)"],
    [["N"], "an ERRor (x)"],
    [["/", ..."line 7.", ENTER], "│ line 7."],
    [["/", ..."absent", ENTER], "No match."],
  ] as const) {
    press(...keys);
    await expect.poll(renderText).toContain(expectedText);
  }
});

test("reads only the visible part of a 1 TB log and of a list of 2,000 items", () => {
  const file = createNumberedLog(3);
  truncateSync(file, 2 ** 40);
  appendFileSync(file, "\nthe end\n");
  const row = vi.fn(({ id }) => ({ tone: "running" as const, title: id }));
  const items = Array.from({ length: 2000 }, (_, index) => ({ id: `j${index + 1}` }));
  const { press } = openPanel({ buildRow: row, getText: () => ({ file, follow: true }) }, items);
  expect(press(UP)).toMatch(/2000\/2000.*❯ ● j2000.*the end/s);
  expect(press("g")).toContain("line 1.");
  expect(row.mock.calls.length).toBeLessThan(10);
});

/** Opens items a and b, with an action that applies only to b, requires confirmation and then fails. */
function openPanelWithStopAction() {
  const items = [{ id: "a" }, { id: "b" }];
  const run = vi.fn(({ id }) => Promise.reject(new Error(`${id} would not stop`)));
  const stop = { key: "x" as const, label: "stop", formatConfirmation: () => "Stop it?", run };
  return { items, run, ...openPanel({ actions: [{ ...stop, appliesTo: ({ id }) => id === "b" }] }, items) };
}

test("an action is not offered for an item that it does not apply to", () => {
  const { press, run } = openPanelWithStopAction();
  expect(press("x", "y")).not.toContain("stop");
  expect(run).not.toHaveBeenCalled();
});

test("does not run an action that is not confirmed with y", () => {
  const { press, run } = openPanelWithStopAction();
  expect(press(DOWN, "x")).toContain("Stop it? y/n");
  expect(press(ENTER)).toContain("x stop");
  expect(run).not.toHaveBeenCalled();
});

test("runs an action on the confirmed item even if the list has changed", async () => {
  const { items, renderText, press } = openPanelWithStopAction();
  press(DOWN, "x");
  items.unshift({ id: "newer" });
  await expect.poll(renderText).toMatch(/3\/3.*about b/s);
  press("y");
  await expect.poll(renderText).toContain("b would not stop");
});

test("Enter hides the list, Escape restores it, and a second Escape closes the panel", () => {
  const { press, close } = openPanel({}, [{ id: "newer" }, { id: "a" }]);
  expect(press(DOWN, ENTER)).not.toContain("newer");
  expect(press(ESCAPE)).toContain("newer");
  press(ESCAPE);
  expect(close).toHaveBeenCalledOnce();
});

test("selects the item that an action creates", async () => {
  const items = [{ id: "a" }];
  const run = () => void items.unshift({ id: "again" });
  const { renderText, press } = openPanel(
    { listItems: () => [...items], actions: [{ key: "r", label: "restart", appliesTo: () => true, run }] },
    [...items],
  );
  press("r");
  await expect.poll(renderText).toContain("about again");
});

test("the mouse selects and scrolls", () => {
  const file = createNumberedLog(100);
  const { screen, renderText } = openPanel({ getText: () => ({ file }) }, [{ id: "a" }, { id: "b" }]);
  screen.handleMouse({ type: "click", y: 2 } as TuiMouseEvent);
  renderText();
  screen.handleMouse({ type: "wheel", y: 8, wheelDelta: 3 } as TuiMouseEvent);
  expect(renderText()).toMatch(/❯ ● b.*┤\n│ line 4\./s);
});

test("no text, width or key makes a line too wide or emits a control code", async () => {
  const keys = fc.array(fc.constantFrom(UP, DOWN, PAGE_UP, ENTER, "/", "x", "g", "G", "日"), { maxLength: 6 });
  const checkRendering = (text: string, width: number, rows: number, pressed: string[]) => {
    const { screen, press } = openPanel(
      {
        title: text,
        buildRow: () => ({ tone: "failure", id: text, title: text, note: text }),
        getText: () => ({ text, caption: text }),
        actions: [{ key: "x", label: "stop", appliesTo: () => true, formatConfirmation: () => text, run: () => text }],
      },
      [{ id: "a" }, { id: "b" }],
      rows,
    );
    press(...pressed);
    const lines = screen.render(width);
    expect(lines).toHaveLength(rows);
    for (const line of lines) {
      expect(visibleWidth(line)).toBeLessThanOrEqual(width);
      expect(line.replaceAll(CURSOR_MARKERS, "")).not.toMatch(UNSAFE_CONTROL_CODE);
    }
  };
  const size = [fc.integer({ min: 1, max: 60 }), fc.integer({ min: 6, max: 20 })] as const;
  await fc.assert(fc.property(anyText, ...size, keys, checkRendering), { seed: 9, numRuns: 80 });
});

import { visibleWidth } from "@earendil-works/pi-tui";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { registerCardShortcut, updateCardSection } from "../../../src/extension/ui/card.ts";
import { stripControlCodes } from "../../../src/text/sanitize.ts";
import { anyText, theme, UNSAFE_CONTROL_CODE } from "./support.ts";

function createCardHost(mode: string, rows = 40) {
  const widgets = new Map();
  const setWidget = (key, content) => {
    widgets.get(key)?.dispose?.();
    widgets.delete(key);
    if (content)
      widgets.set(key, Array.isArray(content) ? content : content({ requestRender() {}, terminal: { rows } }, theme));
  };
  const session = { ctx: { mode, ui: { setWidget } } as never };
  const updateSection = (key: string, items: string[]) =>
    updateCardSection(session, {
      key,
      title: `${items.length} ${key}`,
      command: `/${key}`,
      items,
      buildRow: (title, isLive) => ({ tone: "running", title, detail: title, note: isLive ? "3s" : "on" }),
      needsAttention: (title) => title.startsWith("!"),
    });
  let pressShortcut: () => void;
  const registerShortcut = (_key, { handler }) => {
    pressShortcut = handler;
  };
  registerCardShortcut({ registerShortcut } as never, () => session);
  return {
    pressShortcut,
    widgets,
    updateSection,
    renderCard: (width: number): string[] => [...widgets.values()].flatMap((w) => w.render(width)),
  };
}

test("renders all sections on one card, and removes the card with its last section", () => {
  const { updateSection, renderCard } = createCardHost("tui");
  updateSection("jobs", ["a", "b", "c", "d", "e"]);
  updateSection("watches", ["w"]);
  const text = stripControlCodes(renderCard(60).join("\n"));
  expect(text).toMatch(/^╭─ 5 jobs · 1 watches .*\n(│ ● [a-dw] {2}[a-dw] +3s │\n){5}╰─ 1 more in \/jobs · \/watches /);
  updateSection("jobs", []);
  expect(renderCard(60)).toHaveLength(3);
  updateSection("watches", []);
  expect(renderCard(60)).toEqual([]);
});

test("shows the items that need attention first, across sections and beyond the row limit", () => {
  const { updateSection, renderCard } = createCardHost("tui");
  updateSection("jobs", ["a", "b", "c", "d", "!e"]);
  updateSection("watches", ["v", "!w"]);
  const titles = stripControlCodes(renderCard(60).join("\n")).match(/(?<=● )\S+/g);
  expect(titles).toEqual(["!e", "!w", "a", "b", "c", "v"]);
});

test.each([
  [["a"], 80, "▸ 1 jobs · alt+j expand"],
  [["a", "!b"], 80, "▸ 2 jobs · ● !b 3s · alt+j expand"],
  [["!a", "!b"], 80, "▸ 2 jobs · 2 need attention · ● !a 3s · alt+j expand"],
  [["!a", "!b"], 45, "▸ 2 jobs · 2 need attention · alt+j expand"],
  [["!a", "!b"], 30, "▸ 2 jobs · 2 need attention"],
  [["a", "!b"], 20, "1 needs attention"],
])("the collapsed card with the items %j at %d columns is %j", (items, width, expectedLine) => {
  const { updateSection, renderCard, pressShortcut } = createCardHost("tui");
  updateSection("jobs", items);
  pressShortcut();
  expect(renderCard(width).map(stripControlCodes)).toEqual([expectedLine]);
});

test("collapses above a third of the terminal's height, until the user expands it", () => {
  const { updateSection, renderCard, pressShortcut, widgets } = createCardHost("tui", 12);
  updateSection("jobs", ["a", "b"]);
  expect(renderCard(60)).toHaveLength(4);
  updateSection("jobs", ["a", "b", "c"]);
  expect(renderCard(60)).toHaveLength(1);
  pressShortcut();
  expect(renderCard(60)).toHaveLength(5);
  updateSection("jobs", []);
  updateSection("jobs", ["a", "b", "c", "d"]);
  expect(renderCard(60)).toHaveLength(6);
  widgets.get("pi-nightjar").handleMouse({ type: "click" });
  expect(renderCard(60)).toHaveLength(1);
});

test("sends each section to an RPC client as plain lines without elapsed times", () => {
  const { updateSection, widgets } = createCardHost("rpc");
  updateSection("jobs", ["a"]);
  expect([...widgets]).toEqual([["jobs", ["● a · on · a"]]]);
});

test("no text or width makes a line too wide or emits a control code", () => {
  const { updateSection, renderCard, pressShortcut } = createCardHost("tui");
  const property = fc.property(anyText, fc.integer({ min: 1, max: 120 }), (text, width) => {
    updateSection("jobs", [`!${text}`]);
    const lines = renderCard(width);
    pressShortcut();
    for (const line of [...lines, ...renderCard(width)]) {
      expect(visibleWidth(line)).toBeLessThanOrEqual(width);
      expect(line).not.toMatch(UNSAFE_CONTROL_CODE);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 60 });
  updateSection("jobs", []);
});

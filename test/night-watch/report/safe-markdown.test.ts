import { marked } from "marked";
import { expect, test } from "vitest";
import { renderMarkdownBlock } from "../../../src/night-watch/report/markdown.ts";

const renderText = (text) => renderMarkdownBlock({ kind: "prose", text });

test.each([
  "Plain text, with snake_case, R & D, C# and a -> b.",
  "Call `parse(<T>)` with `` a`b ``.",
  "Changes:\n\n- one\n- two\n\n  1. nested\n  2. list",
  "```text\n<b>@all</b> #1\n```",
])("keeps %j as it is", (text) => {
  expect(renderText(text)).toBe(text);
});

test.each([
  ["Thanks, @alice!", "Thanks, `@alice`!"],
  ["Fixes #12, org/repo#3, GH-4 and !5.", "Fixes `#12`, `org/repo#3`, `GH-4` and `!5`."],
  ["See (https://example.com/a_b) or www.example.com.", "See (`https://example.com/a_b`) or `www.example.com`."],
  ["[a](b) ![c](d)", "\\[a\\](b) !\\[c\\](d)"],
  ["<img src=x> &commat;all", "\\<img src=x> \\&commat;all"],
  ["# Title\n\n> [!NOTE]\n> **Bold** text", "Title\n\n\\[!NOTE\\] Bold text"],
  ["src/**/*.ts and test/**/*.ts, __init__.py", "src/\\*\\*/\\*.ts and test/\\*\\*/\\*.ts, \\_\\_init\\_\\_.py"],
  ["$5 for $x$ :smile:", "$5 for `$x$` `:smile:`"],
  ["/merge", "`/merge`"],
  ["- [x] a checked item", "- a checked item"],
  ["a line that is\nwrapped", "a line that is wrapped"],
  ["```\nan unclosed fence", "```text\nan unclosed fence\n```"],
])("renders %j as %j", (text, expected) => {
  expect(renderText(text)).toBe(expected);
});

const FRAGMENTS = [
  ...["`", "``", "```", "` `", "~~~", "\\", "|", "*", "**", "_", "~", "-", "- ", "1. ", "> ", "#", "# ", "=", "!", "&"],
  ...[" ", " ", "    ", "\t", "\n", "\n\n", "\r", "\x1b[0m", "a", "1", "@", "@all", "#1", "www", ".", "www.a.b", "://"],
  ...["http", "http://a.b", "[", "]", "(", ")", "[a]: b", "[a](b)", "<", "<b>", "<!--", "&#64;", "[ ] ", "|-|"],
];

test.each([
  ["prose", (text) => ({ kind: "prose", text }), ["p", "ul", "ol", "li", "pre", "hr"]],
  ["a subject", (text) => ({ kind: "subject", text }), ["h3"]],
  ["a list item", (text) => ({ kind: "points", items: [text] }), ["ul", "li"]],
  [
    "a table cell",
    (text) => ({ kind: "table", header: ["a", "b"], rows: [[text, "b"]] }),
    ["table", "thead", "tbody", "tr", "th", "td"],
  ],
])(
  "no combination of Markdown syntax in %s yields other markup, a mention or a reference",
  (_, buildBlock, allowedTags) => {
    let seed = 1;
    const pickFragment = () => {
      seed = (seed * 48_271) % 2_147_483_647;
      return FRAGMENTS[seed % FRAGMENTS.length];
    };
    for (let index = 0; index < 1500; index++) {
      const text = Array.from({ length: 2 + (index % 12) }, pickFragment).join("");
      const html = marked.parse(renderMarkdownBlock(buildBlock(text)));
      const outsideCode = html.replace(/<code.*?<\/code>/gs, " ").replaceAll("&#39;", "'");
      const tags = outsideCode.match(/(?<=<)[^/][^\s>]*/g) ?? [];
      const unexpected = [...tags.filter((tag) => !allowedTags.includes(tag)), ...(outsideCode.match(/@|#\d/g) ?? [])];
      expect(unexpected, JSON.stringify(text)).toEqual([]);
    }
  },
);

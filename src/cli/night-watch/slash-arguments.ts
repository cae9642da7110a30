// Splits the text after /watch into arguments. Flag values use shell-style quotes; a goal or note is taken verbatim.
import type { Command } from "commander";
import { UsageError } from "../../util/errors.ts";

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'|“[^”]*”`;
const WORD = new RegExp(String.raw`^(--[\w-]+=)?(?:(${QUOTED})(?=\s|$)|(\S+))\s*`, "s");

export function splitSlashArguments(line: string, program: Command): string[] {
  let rest = line.trim();
  const readWord = (): string => {
    const [whole = rest, flag = "", quoted, bare = ""] = WORD.exec(rest) ?? [];
    if (/^["'“]/.test(bare))
      throw new UsageError(`A quote is not closed, or has no space after it: ${rest.slice(0, 60)}`);
    rest = rest.slice(whole.length);
    const inner = quoted?.slice(1, -1);
    return flag + ((quoted?.startsWith('"') ? inner?.replace(/\\(["\\])/g, "$1") : inner) ?? bare);
  };
  const words = rest ? [readWord()] : [];
  const [subcommand] = words;
  if (subcommand === "note" && rest !== "--help")
    return [subcommand, "--", ...(/^(\S+) (.*)$/s.exec(rest)?.slice(1) ?? [rest])];
  if (subcommand !== "start") {
    while (rest) words.push(readWord());
    return words;
  }
  const options = program.commands.find((command) => command.name() === subcommand)?.options ?? [];
  while (/^(--[a-z]|-h$)/.test(rest)) {
    const flag = readWord();
    words.push(flag);
    if (rest && options.some(({ long, required }) => long === flag && required)) words.push(readWord());
  }
  const goal = rest.replace(/^--\s+/, "");
  return goal ? [...words, "--", goal] : words;
}

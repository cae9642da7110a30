// Reads the settings that apply in one repository, and writes them as the config file of another.

import { Git } from "./client.ts";

export type ConfigEntry = [key: string, value: string | undefined];

/** These describe where a repository is, or have been resolved by `git config --list` already. */
const LOCATION_KEYS =
  /^(core\.(worktree|bare|fsmonitor)|extensions\.(worktreeconfig|relativeworktrees)|include(if)?\..*)$/;

/** Automatic maintenance would outlive the command that started it, and could prune a snapshot. */
export const NO_MAINTENANCE: ConfigEntry[] = [
  ["gc.auto", "0"],
  ["maintenance.auto", "false"],
];

/** Lists the settings that hold in `root` but not everywhere: its own, and those from the user's `includeIf` sections. */
export async function readRepositoryConfig(root: string): Promise<ConfigEntry[]> {
  const listEntries = async (git: Git): Promise<{ scope: string; text: string }[]> => {
    const fields = await git.listPaths(["config", "--list", "--show-scope", "-z"]);
    return fields.flatMap((scope, index) => (index % 2 === 0 ? { scope, text: fields[index + 1] ?? "" } : []));
  };
  const [inside, outside] = await Promise.all([listEntries(new Git(root)), listEntries(new Git("/"))]);
  const everywhere = new Set(outside.map(({ scope, text }) => `${scope} ${text}`));
  return inside
    .filter(({ scope, text }) => !everywhere.has(`${scope} ${text}`))
    .map(({ text }): ConfigEntry => {
      const [, key = "", value] = /^([^\n]*)(?:\n(.*))?$/s.exec(text) ?? [];
      return [key, value];
    })
    .filter(([key]) => !LOCATION_KEYS.test(key));
}

export function formatConfig(entries: ConfigEntry[]): string {
  return entries.map(formatEntry).join("");
}

function formatEntry([key, value]: ConfigEntry): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/s.exec(key) ?? [];
  const header = subsection === undefined ? section : `${section} ${quote(subsection)}`;
  return `[${header}]\n\t${name}${value === undefined ? "" : ` = ${quote(value)}`}\n`;
}

/** git prints this URL in the error of a failed push, so it doubles as the explanation. */
const DISABLED_PUSH_URL = "/pushing is disabled in this task. The user can start a task with --allow-push /";

/** Returns `entries` with every push redirected to a path that does not exist. Fetching still works. */
export function disablePushing(entries: ConfigEntry[]): ConfigEntry[] {
  const remotes = new Set(entries.flatMap(([key]) => /^(remote\..+)\.url$/.exec(key)?.[1] ?? []));
  return [
    ...entries.filter(([key]) => !/\.(pushurl|pushinsteadof)$/.test(key)),
    ...[...remotes].map((remote): ConfigEntry => [`${remote}.pushurl`, DISABLED_PUSH_URL]),
    // An empty prefix matches any URL that is given on the command line.
    [`url.${DISABLED_PUSH_URL}.pushinsteadof`, ""],
  ];
}

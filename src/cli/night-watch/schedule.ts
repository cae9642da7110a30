// Prints scheduler entries that run `advance --all`. They set PATH, because a scheduler sets a minimal one.

import { existsSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { quoteShellArgument } from "../../process/shell.ts";
import { escapeHtml } from "../../text/escape-html.ts";
import { UsageError } from "../../util/errors.ts";
import { getAgentDirectory, getDistPath } from "../../util/paths.ts";
import { print } from "./context.ts";

const INTERVAL_MINUTES = 5;
const SYSTEM_DIRECTORIES = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];

const FORMATTERS: Record<string, (command: string[]) => string> = {
  cron: formatCronEntry,
  launchd: formatLaunchdPlist,
  systemd: formatSystemdUnits,
};

export function runSchedule(kind: string = process.platform === "darwin" ? "launchd" : "cron"): void {
  const formatEntry = Object.hasOwn(FORMATTERS, kind) && FORMATTERS[kind];
  if (!formatEntry) throw new UsageError(`The scheduler must be cron, launchd or systemd, but received "${kind}".`);
  const variables = [`PATH=${buildSearchPath()}`, `PI_CODING_AGENT_DIR=${getAgentDirectory()}`];
  const bin = [basename(process.execPath), getDistPath("bin/night-watch.cjs")];
  print(formatEntry(["/usr/bin/env", ...variables, ...bin, "advance", "--all"]));
}

/** Lists the current Node first. If an upgrade removes it, the entry finds another, such as Homebrew's stable link. */
function buildSearchPath(): string {
  const nodeDirectories = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((directory) => isAbsolute(directory) && existsSync(join(directory, "node")));
  return [...new Set([dirname(process.execPath), ...nodeDirectories, ...SYSTEM_DIRECTORIES])].join(delimiter);
}

function formatCronEntry(command: string[]): string {
  // In a crontab, an unescaped % is a line break, even inside quotes.
  const line = command.map(quoteShellArgument).join(" ").replaceAll("%", "\\%");
  return `# Add this line with: crontab -e\n*/${INTERVAL_MINUTES} * * * * ${line}`;
}

/** Without `ProcessType`, launchd throttles the CPU and I/O of the supervisors, which inherit the limits. */
function formatLaunchdPlist(command: string[]): string {
  return `<?xml version="1.0" encoding="UTF-8"?>
<!-- Save as ~/Library/LaunchAgents/pi-nightjar.plist, then run launchctl load on that file. -->
<plist version="1.0">
<dict>
  <key>Label</key><string>pi-nightjar</string>
  <key>ProgramArguments</key>
  <array>
${command.map((word) => `    <string>${escapeHtml(word)}</string>`).join("\n")}
  </array>
  <key>RunAtLoad</key><true/>
  <key>StartInterval</key><integer>${INTERVAL_MINUTES * 60}</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>`;
}

function formatSystemdUnits(command: string[]): string {
  const quote = (word: string): string => `"${word.replace(/["\\]/g, "\\$&").replace(/[%$]/g, "$&$&")}"`;
  return `# ~/.config/systemd/user/pi-nightjar.service
[Service]
Type=oneshot
# The task supervisors must keep running after this service exits.
KillMode=process
ExecStart=${command.map(quote).join(" ")}

# ~/.config/systemd/user/pi-nightjar.timer
# Then: systemctl --user enable --now pi-nightjar.timer && loginctl enable-linger
[Timer]
OnCalendar=*:0/${INTERVAL_MINUTES}

[Install]
WantedBy=timers.target`;
}

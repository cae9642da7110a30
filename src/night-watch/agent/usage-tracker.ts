// Sums a round's token usage and cost from its agents' events. After a crash, the stored events restore the totals.

import { listDirectory } from "../../util/files.ts";
import type { Config } from "../state/config.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Role, RoundUsage } from "../state/rounds.ts";
import { NO_USAGE, sumUsage, type Usage } from "../state/usage.ts";
import { type PiEvent, replayEvents } from "./events.ts";
import type { PiUsage } from "./protocol.ts";
import { openNestedUsageJournal } from "./protocol.ts";

/** Appended to a role to form the file name of its nested usage journal. */
export const NESTED_USAGE_SUFFIX = ".nested.jsonl";
const NESTED_PI_COMMAND = /(^|[\s;&|(])pi\s(.*\s)?(-p|--print|--mode)\b/;
const SUBAGENT_TOOL_NAME = /sub_?agent/i;

/** Cache reads recur on every reply, so they count toward the cost budget but not toward the token budget. */
function toCountedUsage(usage: PiUsage | undefined): Usage {
  return usage ? { tokens: Math.max(0, usage.totalTokens - usage.cacheRead), costUsd: usage.cost.total } : NO_USAGE;
}

interface RoleUsage {
  own: Usage;
  /** Usage reported in tool results. */
  byTools: Usage;
  /** Usage reported by nested pi processes. */
  nested: Usage;
  /** Whether the agent called a subagent tool or started a nested pi process. */
  delegated: boolean;
}

export class UsageTracker {
  lastReplyUsage: Usage = NO_USAGE;
  readonly #task: TaskDirectory;
  readonly #round: number;
  readonly #usageByRole: Record<Role, RoleUsage> = { worker: createRoleUsage(), reviewer: createRoleUsage() };
  readonly #models = new Set<string>();
  readonly #unpricedModels = new Set<string>();

  constructor(task: TaskDirectory, round: number) {
    this.#task = task;
    this.#round = round;
  }

  /** Creates a tracker that includes the usage already stored for `round`. */
  static async load(task: TaskDirectory, round: number): Promise<UsageTracker> {
    const tracker = new UsageTracker(task, round);
    for (const name of listDirectory(task.getRoundFilePath(round)).filter((name) => name.endsWith(".events.jsonl"))) {
      const role = name.startsWith("worker") ? "worker" : "reviewer";
      await replayEvents(task.getRoundFilePath(round, name), 0, (event) => tracker.add(role, event));
    }
    tracker.readNestedUsage();
    return tracker;
  }

  add(role: Role, event: PiEvent): void {
    const roleUsage = this.#usageByRole[role];
    const addUsage = (source: "own" | "byTools", usage: PiUsage | undefined): void => {
      roleUsage[source] = sumUsage([roleUsage[source], toCountedUsage(usage)]);
    };
    if (event.type === "compaction_end") addUsage("own", event.result?.usage);
    if (event.type === "entry_appended" && "usage" in event.entry) addUsage("own", event.entry.usage);
    if (event.type === "tool_execution_start") {
      roleUsage.delegated ||=
        SUBAGENT_TOOL_NAME.test(event.toolName) || NESTED_PI_COMMAND.test(String(event.args?.command));
    }
    if (event.type !== "message_end") return;
    const { message } = event;
    addUsage(message.role === "toolResult" ? "byTools" : "own", message.usage);
    if (message.role !== "assistant" || message.stopReason === "error" || !message.model) return;
    const model = `${message.provider}/${message.model}`;
    this.lastReplyUsage = toCountedUsage(message.usage);
    this.#models.add(`${role}: ${model}`);
    if (this.lastReplyUsage.tokens > 0 && this.lastReplyUsage.costUsd === 0) this.#unpricedModels.add(model);
  }

  readNestedUsage(): void {
    for (const role of ["worker", "reviewer"] as const) {
      const replies = openNestedUsageJournal(
        this.#task.getRoundFilePath(this.#round, role + NESTED_USAGE_SUFFIX),
      ).read();
      this.#usageByRole[role].nested = sumUsage(replies.map(({ usage }) => toCountedUsage(usage)));
    }
  }

  /** A model without a price is listed in `uncounted` only if `maxCostUsd` is set. */
  getRoundUsage({ maxCostUsd }: Pick<Config, "maxCostUsd">): RoundUsage {
    const { worker, reviewer } = this.#usageByRole;
    const hasUnreportedUsage = ({ delegated, byTools, nested }: RoleUsage): boolean =>
      delegated && byTools.tokens + nested.tokens === 0;
    const uncounted = [
      ...(maxCostUsd ? [...this.#unpricedModels].map((model) => `${model}, which has no price`) : []),
      ...([worker, reviewer].some(hasUnreportedUsage) ? ["a subagent or nested pi that reported no usage"] : []),
    ];
    return { worker: sumRoleUsage(worker), reviewer: sumRoleUsage(reviewer), models: [...this.#models], uncounted };
  }
}

function createRoleUsage(): RoleUsage {
  return { own: NO_USAGE, byTools: NO_USAGE, nested: NO_USAGE, delegated: false };
}

/** A subagent may report its usage both in a tool result and in the journal, so only the larger sum counts. */
function sumRoleUsage({ own, byTools, nested }: RoleUsage): Usage {
  return sumUsage([own, nested.costUsd > byTools.costUsd || nested.tokens > byTools.tokens ? nested : byTools]);
}

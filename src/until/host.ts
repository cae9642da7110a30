// The interface through which watches use their pi session.
import type { Wake } from "../wake/mailbox.ts";
import type { CheckResult } from "./check.ts";
import type { Condition } from "./watch.ts";

/** The members of the extension's `ActiveSession` that watches use. They are documented on that class. */
interface WatchSession {
  readonly directory: string;
  readonly reason: string;
  readonly holdsSessionLock: boolean;
  readonly reportError: (error: unknown) => void;
  postWake(wake: Wake): void;
  reviseWake(wake: Wake): void;
  withdrawWake(id: string): void;
  isWakePending(id: string): boolean;
  pollMailbox(): Promise<void>;
}

export interface WatchHost {
  session: WatchSession;
  /** Returns the reason why this pi process cannot run watches, or undefined if it can. */
  getUnavailableReason(): string | undefined;
  runCheck(watchId: string, condition: Condition, signal: AbortSignal): Promise<CheckResult>;
  /** Shows a notification to the user without waking the agent. */
  notify(text: string, isSuccess: boolean): void;
  /** Called when the state of a running or paused watch may have changed. */
  onChange(): void;
}

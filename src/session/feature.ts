// The interface between a session and each feature that stores state in the session directory.

/** Predicates that retain a session directory that no pi has open. An omitted predicate counts as false. */
export interface RetentionChecks {
  /** Whether a running process uses the directory. If so, the directory is retained. */
  isRunning?(directory: string): boolean | Promise<boolean>;
  /** Whether work is pending until the session is reopened. If so, the directory is retained while that is possible. */
  hasPendingWork?(directory: string): boolean;
  /** Whether a tool result may refer to a file here. If so, the directory of an unsaved session is retained too. */
  hasResults?(directory: string): boolean;
}

/** An event after which the model's context may be out of date. `since` is the epoch time of its last request. */
export type LifecycleEvent =
  | { kind: "opened" }
  /** A fork is opened for the first time. */
  | { kind: "forked"; parentDirectory: string; since: number }
  /** The conversation moved to another branch, which may lack wakes, because each is delivered once per session. */
  | { kind: "navigated"; since: number }
  | { kind: "compacted" };

/** A message that is added to the model's context without starting a turn. It is not sent if `lines` is empty. */
export interface ContextMessage {
  headline: string;
  lines: string[];
  /** If set, a message with this id is delivered only once per session. */
  id?: string;
}

export interface SessionFeature extends RetentionChecks {
  /** Whether pending work will wake the model, so that a host must not evict the session as idle. */
  willWake?(): boolean;
  /** The earliest epoch time at which pending work can wake the model. The default is the current time. */
  getEarliestWakeTime?(): number;
  buildContextMessage?(event: LifecycleEvent): ContextMessage | undefined | Promise<ContextMessage | undefined>;
}

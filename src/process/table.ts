// The operating system's list of processes.

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Distinguishes this process from any other process that has had the same pid. */
  start: string;
  /** The start time in epoch milliseconds, accurate to about one second. */
  startedAt: number;
  /** `NAME=value` pairs, separated by NULs or spaces. Empty if the system hides them. */
  environment: string;
}

export interface ProcessTable {
  /** Whether the system hides the environment of some of the user's own processes. */
  hidesEnvironments: boolean;
  /** Returns the `start` value of the process, or undefined if no live process has `pid`. */
  getStartTime(pid: number): string | undefined;
  /** Whether `pid` still belongs to the process with this `start`. Throws if that cannot be determined yet. */
  isAlive(pid: number, start: string): boolean;
  list(): Promise<ProcessRow[]>;
  /** Returns the command line of a process from the latest `list()`, or "" if it has exited. */
  getCommandLine(pid: number): string;
}

// Synchronizes the delivery tracker with `inbox/` and `wakes/`, while this process holds the session lock.
import { coalesceCalls } from "../process/coalesce.ts";
import type { SessionLock } from "../session/session-lock.ts";
import { listDirectoryAsync } from "../util/files.ts";
import { isSafePathSegment } from "../util/paths.ts";
import { mapInSlices } from "../util/timers.ts";
import { RESCAN_INTERVAL_MS, watchDirectory } from "../util/watch-directory.ts";
import type { DeliveryTracker } from "./delivery-tracker.ts";
import { getInboxDirectory, importInboxMessage, listInboxFileNames, WAKE_RETENTION_CHECKS } from "./inbox.ts";
import { getWakesDirectory } from "./mailbox.ts";

export interface ScannerHost {
  /** Only the process that holds this lock reads the session's wakes. */
  readonly sessionLock: SessionLock;
  reportError(error: unknown): void;
  /** Called when the directories should be scanned again. */
  onChange(): void;
}

export class MailboxScanner {
  /** Reads both directories. Concurrent calls share a scan. */
  readonly scan = coalesceCalls(() => this.#scanOnce().catch(this.#host.reportError));
  readonly #directory: string;
  readonly #tracker: DeliveryTracker;
  readonly #host: ScannerHost;
  #rescanTimer: NodeJS.Timeout | undefined;

  constructor(directory: string, tracker: DeliveryTracker, host: ScannerHost) {
    this.#directory = directory;
    this.#tracker = tracker;
    this.#host = host;
  }

  watchDirectories(signal: AbortSignal): void {
    let scheduledCall: NodeJS.Immediate | undefined;
    const onFileChange = (fileName: string): void => {
      // A dot file is the temporary file of an atomic write.
      if (fileName.startsWith(".")) return;
      // Node drains all file events before it continues, so a synchronous scan that causes more could loop forever.
      clearImmediate(scheduledCall);
      scheduledCall = setImmediate(this.#host.onChange);
    };
    watchDirectory(getWakesDirectory(this.#directory), onFileChange, signal);
    watchDirectory(getInboxDirectory(this.#directory), onFileChange, signal);
  }

  tryAcquireLock(): boolean {
    return this.#tracker.runReportingErrors(() => this.#host.sessionLock.tryAcquire()) === true;
  }

  async #scanOnce(): Promise<void> {
    clearTimeout(this.#rescanTimer);
    if (this.#tracker.isClosed) return;
    if (!this.tryAcquireLock()) {
      if (WAKE_RETENTION_CHECKS.hasPendingWork(this.#directory)) this.#scheduleRescan();
      return;
    }
    const importResults = await mapInSlices(listInboxFileNames(this.#directory).sort(), (fileName) =>
      this.#tracker.runReportingErrors(() => importInboxMessage(this.#directory, fileName)),
    );
    if (!importResults.every(Boolean)) this.#scheduleRescan();
    const wakeFileNames = await listDirectoryAsync(getWakesDirectory(this.#directory));
    await this.#tracker.syncWithMailbox(new Set(wakeFileNames.filter(isSafePathSegment)));
  }

  /** Covers changes that cause no file event: the lock holder exits, or a partially written file times out. */
  #scheduleRescan(): void {
    this.#rescanTimer = setTimeout(this.#host.onChange, RESCAN_INTERVAL_MS).unref();
  }
}

// Several pi processes can open one session. Only the lock holder receives its wakes and runs its watches.
import { join } from "node:path";
import { getLockHolder, type Lock, tryAcquireLock } from "../process/lock.ts";

export class SessionLock {
  readonly #directory: string;
  #lock: Lock | undefined;

  /** `lock` is the lock that this process held before an extension reload, if any. */
  constructor(directory: string, lock?: Lock) {
    this.#directory = directory;
    this.#lock = lock;
  }

  get isHeld(): boolean {
    return this.#lock !== undefined;
  }

  /** Acquires the lock unless another process holds it. Returns whether this process holds it. */
  tryAcquire(): boolean {
    this.#lock ??= tryAcquireLock(getLockDirectory(this.#directory));
    return this.isHeld;
  }

  /** Transfers the lock to the caller, which must release it or pass it to another `SessionLock`. */
  detachLock(): Lock | undefined {
    const lock = this.#lock;
    this.#lock = undefined;
    return lock;
  }
}

/** Whether a pi has the session open. */
export function isSessionLocked(directory: string): boolean {
  return getLockHolder(getLockDirectory(directory)) !== undefined;
}

function getLockDirectory(directory: string): string {
  return join(directory, "owner");
}

import { ObjectStore } from "../git/object-store.ts";
import { SecretScanner } from "../verify/secrets.ts";
import type { TaskView } from "./task-view.ts";

/** Returns any JSON value without the user's secrets, so that it can be pasted or published. */
export async function redactSecrets<T>({ task, manifest }: TaskView, value: T): Promise<T> {
  const secrets = new SecretScanner(task);
  if (manifest.baseline && !secrets.hasCollected)
    await secrets.collect(new ObjectStore(task), [manifest.checkout.root]);
  return secrets.redact(value);
}

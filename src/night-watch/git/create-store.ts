// Creates the task's store, or brings it up to date with the user's repository.

import { cpSync, existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeAtomic } from "../../util/files.ts";
import type { Checkout } from "../state/manifest.ts";
import { Git, openWithoutHooks } from "./client.ts";
import { formatConfig, NO_MAINTENANCE, readRepositoryConfig } from "./config.ts";
import type { ObjectStore } from "./object-store.ts";
import { getCommonDirectory, linkObjects } from "./objects.ts";

/** What decides how files are hashed, ignored and compared: attributes, rules, the history's cut-off and filter keys. */
const SHARED_FILES = ["info/attributes", "info/exclude", "shallow", "git-crypt"];
/** The store has its own format, and runs no hook. */
const UNSHARED_KEYS = /^(core\.repositoryformatversion|extensions\..*|hook\..*)$/;

export async function createStore(store: ObjectStore, { root, gitDir }: Checkout): Promise<void> {
  const objectFormat = gitDir ? await new Git(root).run(["rev-parse", "--show-object-format"]) : "sha1";
  const init = ["init", "--quiet", "--bare", "--template=", `--object-format=${objectFormat}`, store.path];
  await openWithoutHooks(dirname(store.path)).run(init);
  await store.git.run(["config", "include.path", "user-config"]);
  const settings = gitDir ? await readRepositoryConfig(root) : [];
  const shared = settings.filter(([key]) => !UNSHARED_KEYS.test(key));
  writeAtomic(join(store.path, "user-config"), formatConfig([...shared, ...NO_MAINTENANCE]));

  for (const name of SHARED_FILES) rmSync(join(store.path, name), { recursive: true, force: true });
  if (!gitDir) return;
  const commonDirectory = getCommonDirectory(gitDir);
  for (const name of SHARED_FILES.filter((name) => existsSync(join(commonDirectory, name)))) {
    cpSync(join(commonDirectory, name), join(store.path, name), { recursive: true, dereference: true });
  }
  linkObjects(commonDirectory, store.path);
}

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { findPnpmStore } from "../../../../src/night-watch/isolation/sandbox/pnpm-store.ts";
import { copySshIncludes } from "../../../../src/night-watch/isolation/sandbox/ssh-config.ts";
import { createTempDirectory } from "../../../temp-environment.ts";

function createFiles(files) {
  const root = createTempDirectory();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text.replaceAll("ROOT", root));
  }
  return root;
}

const MODULES_FILE = "app/node_modules/.modules.yaml";

test.each([
  ["the default", {}, {}, "ROOT/.local/share/pnpm/store"],
  ["PNPM_HOME", {}, { PNPM_HOME: "/opt/pnpm" }, "/opt/pnpm/store"],
  ["the environment", { ".npmrc": "store-dir=/a" }, { npm_config_store_dir: "/b" }, "/b"],
  ["~/.npmrc", { ".npmrc": "fund=false\nstore-dir = ~/my store\n" }, {}, "ROOT/my store"],
  ["config.yaml", { ".config/pnpm/config.yaml": "storeDir: /a\n" }, {}, "/a"],
  ["node_modules", { [MODULES_FILE]: '{\n  "storeDir": "/a/v11",\n}', ".npmrc": "store-dir=/b" }, {}, "/a"],
  ["a relative path", { "app/.npmrc": "store-dir=.store" }, {}, undefined],
  ["a path in the checkout", { [MODULES_FILE]: "storeDir: ROOT/app/.store/v10" }, {}, undefined],
])("pnpm's store from %s", (_, files, env, expected) => {
  const root = createFiles({ "app/pnpm-lock.yaml": "", ...files });
  vi.stubEnv("HOME", root);
  onTestFinished(() => vi.unstubAllEnvs());
  const directory = expected?.replace("ROOT", root);
  const store = findPnpmStore(join(root, "app"), env);
  expect(store).toEqual(directory && { directory, variables: { pnpm_config_store_dir: directory } });
});

test("a pnpm project in a subdirectory also gets the variable that pnpm 10 reads", () => {
  const root = createFiles({ "web/pnpm-lock.yaml": "", "web/.npmrc": "store-dir=/a" });
  expect(findPnpmStore(root, {}).variables).toEqual({ pnpm_config_store_dir: "/a", npm_config_store_dir: "/a" });
});

test("ssh's included files are copied, through globs, links, nested includes and cycles", () => {
  const root = createFiles({
    ssh_config: "# Include ROOT/comment.conf\nInclude ssh_config.d/*.conf ROOT/missing.conf\n",
    "comment.conf": "",
    "ssh_config.d/a.conf": "Match final all\n  Include ROOT/nested.conf\n",
    "nested.conf": "Include ROOT/ssh_config.d/a.conf\n",
    "linked.conf": "Host proxy\n",
  });
  symlinkSync(join(root, "linked.conf"), join(root, "ssh_config.d/b.conf"));
  const overrides = copySshIncludes(join(root, "copies"), join(root, "ssh_config"));
  const expectedTargets = ["linked.conf", "nested.conf", "ssh_config.d/a.conf"].map((name) => join(root, name));
  expect(overrides.map(({ target }) => target).sort()).toEqual(expectedTargets);
  for (const { source, target } of overrides) expect(readFileSync(source)).toEqual(readFileSync(target));
});

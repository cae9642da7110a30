// `pi install <git url>` runs this script without devDependencies, so it uses only the dependencies of src/.
// npm runs it as the root's `prepare` script. `pnpm install --prod` skips that, so src/ also runs it as `postinstall`.
import { copyFileSync, globSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename } from "node:path";

const { build } = createRequire(new URL("../src/", import.meta.url))("esbuild");

const { version, bin, peerDependencies, optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const SHEBANG = "#!/usr/bin/env node";
const commonOptions = { bundle: true, platform: "node", logLevel: "warning" };
const bundleOptions = {
  ...commonOptions,
  target: "node26",
  // CommonJS starts faster and uses less memory than an ES module.
  format: "cjs",
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  metafile: true,
  mainFields: ["module", "main"],
};
const define = { PACKAGE_VERSION: JSON.stringify(version) };

// An old Node can start these programs: users run the public bins, and a task stores the path of its Node.
const versionCheckedNames = [...Object.keys(bin), "task-supervisor"];

function buildProgram(name) {
  const hasLauncher = versionCheckedNames.includes(name);
  return build({
    ...bundleOptions,
    entryPoints: [`src/bin/${name}.ts`],
    outfile: `dist/${hasLauncher ? "lib" : "bin"}/${name}.cjs`,
    external: Object.keys(optionalDependencies),
    // Short identifiers parse faster, but the crash tests read function names from a supervisor's stack trace.
    minifyIdentifiers: !name.includes("supervisor"),
    define: { ...define, "import.meta.dirname": "__dirname" },
    banner: { js: hasLauncher ? "" : SHEBANG },
  });
}

/** An old Node cannot parse a bundle, so a separate file checks the version and then loads the bundle. */
function buildLauncher(name) {
  const bundlePath = `../lib/${name}.cjs`;
  const contents = `
    import { findNodeVersionError } from "./src/process/node-version.ts";
    const versionError = findNodeVersionError(process.version, process.execPath);
    if (versionError) {
      console.error(versionError);
      process.exitCode = 1;
    } else {
      require(${JSON.stringify(bundlePath)});
    }`;
  return build({
    ...commonOptions,
    stdin: { contents, resolveDir: process.cwd() },
    outfile: `dist/bin/${name}.cjs`,
    target: "node12",
    external: [bundlePath],
    banner: { js: SHEBANG },
  });
}

/** The terminal emulator and the Markdown parser are large, so each is a separate bundle that is loaded on demand. */
const onDemandEntryPoints = ["src/jobs/render-screen.ts", "src/text/markdown-lexer.ts"];

function buildOnDemandBundle(entryPoint) {
  return build({
    ...bundleOptions,
    entryPoints: [entryPoint],
    outfile: `dist/lib/${basename(entryPoint, ".ts")}.cjs`,
    minifyIdentifiers: true,
  });
}

// pi transpiles every file that imports one of pi's modules. The bundle therefore imports none of them:
// it exports a function, link(), to which the entry file passes them.
function buildExtensionBundle() {
  return build({
    ...bundleOptions,
    entryPoints: ["src/extension/index.ts"],
    outfile: "dist/pi/bundle.js",
    external: Object.keys(peerDependencies),
    define: { ...define, "import.meta.dirname": "DIRNAME" },
    // V8 compiles a function in parentheses eagerly, so it is parsed once and is included in Node's compile cache.
    banner: { js: "const DIRNAME = import.meta.dirname;\nconst load = (function (require, module) {" },
    footer: {
      js: "return module.exports; });\nexport const link = (host) => load((name) => host[name] ?? process.getBuiltinModule(name), {}).default;",
    },
  });
}

function buildExtensionEntry() {
  return build({
    ...commonOptions,
    entryPoints: ["src/extension/entry.ts"],
    outfile: "dist/pi/nightjar.ts",
    format: "esm",
    external: [...Object.keys(peerDependencies), "./bundle.js"],
  });
}

/** Test runners load these files in the project's own Node or Python, which may be much older than ours. */
async function buildTestInstrumentation() {
  const sourceDirectory = "src/night-watch/verify/test-results";
  await build({
    ...commonOptions,
    entryPoints: [`${sourceDirectory}/preload/index.ts`],
    outfile: "dist/test-results/preload.cjs",
    format: "cjs",
    target: "node12.20",
    define: { "import.meta.dirname": "__dirname" },
  });
  copyFileSync(`${sourceDirectory}/pytest_plugin.py`, "dist/test-results/pytest_plugin.py");
}

/** Writes the licence of every library that `bundles` contain to dist/LICENSES.txt. */
function writeLicences(bundles) {
  const inputPaths = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const libraryDirectories = inputPaths.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const licences = [...new Set(libraryDirectories)].sort().flatMap((directory) => {
    const libraryName = directory.split("node_modules/").at(-1);
    const fileNames = globSync("{LICENSE,license}*", { cwd: directory });
    return fileNames.map((fileName) => `${libraryName}\n\n${readFileSync(`${directory}/${fileName}`)}`);
  });
  writeFileSync("dist/LICENSES.txt", licences.join("\n\n"));
}

const programNames = readdirSync("src/bin").map((fileName) => basename(fileName, ".ts"));
const bundles = await Promise.all([
  ...programNames.map(buildProgram),
  buildExtensionBundle(),
  ...onDemandEntryPoints.map(buildOnDemandBundle),
]);
await Promise.all([...versionCheckedNames.map(buildLauncher), buildExtensionEntry(), buildTestInstrumentation()]);
writeLicences(bundles);

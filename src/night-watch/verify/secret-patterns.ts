// Extracts secret values from files and from the environment. Every pattern runs in linear time.
import { posix } from "node:path";

import { isCodeFile } from "./file-kinds.ts";

/**
 * How likely a source is to hold secrets. "private" is a credential file or the environment, "settings" is any other
 * configuration file, and "output" is code, a log or data, which is full of identifiers and hashes.
 */
type SourceKind = "private" | "settings" | "output";

const CREDENTIAL_NAMES = [
  /^(\.env(\.[\w.-]+)?|[\w.-]+\.env|\.envrc|\.dev\.vars|local\.settings\.json)$/i,
  /^(\.(netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)\w*)$/,
  /^\.?([\w-]*[_-])?(credentials?|secrets?|tokens?|service[_-]account|api[_-]?keys?)(\.(json|ya?ml|toml|ini|txt))?$/i,
  /\.(pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$/i,
];
const NON_CREDENTIAL_NAME =
  /\.(example|sample|template|dist)$|(design|colou?r|theme|style|typography|spacing|special|added)[_-]tokens?\b/i;
const CREDENTIAL_DIRECTORY = /(^|\/)\.(ssh|aws|gnupg|kube|secrets)\//;
const DEPENDENCY_DIRECTORY = /(^|\/)(node_modules|site-packages|\.?venv|\.tox|\.nox|bower_components)\/|^vendor\//;
const SETTINGS_FILE = /\.(jsonc?|ya?ml|toml|ini|cfg|conf|config|properties|xml)$|(^|\/)\.?[^./]+$/i;
const GENERATED_DIRECTORY = /(^|\/)(dist|build|out|target|coverage|\.next|locales?|i18n)\//;

// These match a name in snake case.
const PASSWORD_NAME = /(password|passwd|passphrase|secret|(^|_)(pg|db)?(pass|pwd?))s?(_|$)/;
const TOKEN_NAME =
  /(token|credentials?|(api|access|private|account|auth|master|signing)_?key)s?(_|$)|(^|_)auth(orization)?$/;
const KEY_NAME = /(key|salt)s?(_|$)/;
/** Every name that one of the three patterns above matches contains one of these words. */
const SECRET_WORD = /pass|pw|secret|token|credential|key|auth|salt/i;
const SETTING_NAME =
  /(^|_)(alg|algorithm|model|name|type|path|file|dir|version|header|prefix|format|region|expiry|ttl|field|label|hash|sha\d*|commit|checksum|user|username|host|(?<!key_)id)$|(^|_)(public|publishable|cache|row|partition|primary|foreign|sort|idempotency|gpg|page)_(key|token)$/;

const ASSIGNMENT = /(?<![\w.-])([\w.-]{1,100})["']?(?:[ \t]{0,40}(?:=>|:=|[:=])[ \t]{0,40}|(?<=") value=|>(?=[^\s<]))/g;
const QUOTED_VALUE = /"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'/y;
const BARE_VALUE = /(?:(?:Bearer|Basic) )?([^\s"',;&<]+)/y;
/** The value of an assignment that starts its line, as in .env, may contain punctuation. */
const LINE_VALUE = /(?:(?:Bearer|Basic) )?([^\s"']\S*)/y;
const URL_PASSWORD = /:\/\/[^\s:/@]{0,200}:([^\s@"']{8,200})@/g;
/** A key as the user of a URL, the end of a webhook URL, a line of .netrc and a line of .pgpass. */
const UNNAMED_SECRETS = [
  /:\/\/([^\s:@/]{12,200})@/g,
  /hook\S{0,200}\/([\w-]{20,200})["']?,?\r?$/gim,
  /\bpassword {1,40}([^\s"'=:]{12,200})(?!\S)/g,
  /^(?:[^\s:]+:){4}([^\s:]{12,})\r?$/gm,
];
/** A line of a PEM key, or a file that holds only a token. */
const KEY_LINE = /^[ \t]*([\w+/-]{32,})=*\r?$/gm;
/** Unrelated certificates and public keys have whole lines in common. */
const PUBLIC_PEM_BLOCK = /-----BEGIN (CERTIFICATE|(RSA )?PUBLIC KEY)-----[^-]*/g;

const PLACEHOLDER =
  /^[<{[%(]|^\$[{(]|^\$[A-Z_]+$|(^|[_ -])your|change[_ -]?(me|this|it)|replace[_ -]?(me|this|with)|example|placeholder|dummy|redacted|x{6}|\*{3}|\.{3}|^(process\.env|os\.environ)\b/i;
const GENERIC_WORDS =
  /password|secret|token|key|postgres|admin|root|local|development|dev|testing|test|default|super|fake|jwt|api|my|\d+|[_ -]/gi;
const PATH_OR_URL = /^(\.{0,2}|~)\/|^[a-z]:\\|^\w{1,20}:\/\/|\.(pem|key|json|txt|crt|p12|ya?ml)$/i;
const CSS_VALUE = /^#[\da-f]{3,8}$|^(rgba?|hsla?|oklch|var|calc)\(/i;
/** Such as "^3.972.82", "model-v2.6-pro" and "1440*60*1e3". */
const VERSION_OR_ARITHMETIC = /^[\^~<>=]{0,2}[a-z\d-]{0,20}\d\.\d[a-z\d.-]{0,20}$|^[\d*+/.e-]+$/;
const MIN_SECRET_LENGTH = 8;
/** Shorter values that consist of words, such as "elasticsearch", also occur in honest work. */
const MIN_PASSPHRASE_LENGTH = 14;

/** Returns whether `path` has a credential's name, or a `mode` that is more restrictive than the umask gives. */
export function isPrivateFile(path: string, mode: number): boolean {
  if (DEPENDENCY_DIRECTORY.test(path)) return false;
  const name = posix.basename(path);
  const hasPrivateMode = (mode & 0o077) === 0 && (process.umask() & 0o044) !== 0o044;
  const hasCredentialName = CREDENTIAL_NAMES.some((pattern) => pattern.test(name)) && !NON_CREDENTIAL_NAME.test(name);
  return hasPrivateMode || hasCredentialName || CREDENTIAL_DIRECTORY.test(path);
}

/** Returns the distinct secrets in `text`, which is the content of an ignored or private file. */
export function extractFileSecrets(path: string, mode: number, text: string): string[] {
  const kind = classifySource(path, mode);
  const content = text.replace(PUBLIC_PEM_BLOCK, "");
  const secrets = [...extractAssignedSecrets(content, kind, isCodeFile(path)), ...extractUrlPasswords(content, kind)];
  if (kind === "private") {
    // In a JSON string, as in a service account file, the newlines of a PEM key are escaped.
    const keyLines = listCaptures(KEY_LINE, content.replaceAll("\\n", "\n")).filter(isRandomValue);
    const unnamedSecrets = UNNAMED_SECRETS.flatMap((pattern) => listCaptures(pattern, content)).filter(isPassword);
    secrets.push(...keyLines, ...unnamedSecrets);
  }
  return [...new Set(secrets)];
}

/** Returns the distinct values of variables that are named as secrets, and the passwords in URLs. */
export function extractEnvironmentSecrets(env: NodeJS.ProcessEnv): string[] {
  const secrets = Object.entries(env).flatMap(([name, value = ""]) => {
    if (value.includes("PRIVATE KEY-----")) return listCaptures(KEY_LINE, value.replaceAll("\\n", "\n"));
    return isNamedSecret(toSnakeCase(name), value, "private") ? [value] : extractUrlPasswords(value, "private");
  });
  return [...new Set(secrets)];
}

function classifySource(path: string, mode: number): SourceKind {
  if (isPrivateFile(path, mode)) return "private";
  return SETTINGS_FILE.test(path) && !GENERATED_DIRECTORY.test(path) ? "settings" : "output";
}

function extractAssignedSecrets(text: string, kind: SourceKind, isCode: boolean): string[] {
  // Only a private file has secrets under any name. This test makes a large build directory quick to scan.
  const canNameSecret = (part: string): boolean => kind === "private" || SECRET_WORD.test(part);
  if (!canNameSecret(text)) return [];
  const secrets: string[] = [];
  // Assignments inside a bare value are skipped, so that no text is scanned repeatedly.
  let bareValueEnd = 0;
  for (const match of text.matchAll(ASSIGNMENT)) {
    if (match.index < bareValueEnd || !canNameSecret(match[0])) continue;
    const name = toSnakeCase(match[1] ?? "");
    const valueStart = match.index + match[0].length;
    const quoted = matchAt(QUOTED_VALUE, text, valueStart);
    // In code, a bare value is an expression. Shell scripts are the exception, and they use upper case names.
    if (!quoted && isCode && !/^[A-Z\d_]+=$/.test(match[0])) continue;
    const hasSecretName = [PASSWORD_NAME, TOKEN_NAME, KEY_NAME].some((pattern) => pattern.test(name));
    const startsLine = /(^|\n)[ \t]*(export |- )?$/.test(text.slice(Math.max(0, match.index - 40), match.index));
    if (!quoted && !hasSecretName && !startsLine) continue;

    const valueMatch = quoted ?? matchAt(startsLine ? LINE_VALUE : BARE_VALUE, text, valueStart);
    const value = (valueMatch?.[1] ?? valueMatch?.[2] ?? "").replace(/^(Bearer|Basic) /, "");
    if (!quoted && hasSecretName) bareValueEnd = valueStart + value.length;
    if (isNamedSecret(name, value, kind) || (kind === "private" && isUnnamedToken(name, value))) secrets.push(value);
  }
  return secrets;
}

function extractUrlPasswords(text: string, kind: SourceKind): string[] {
  return listCaptures(URL_PASSWORD, text).filter(kind === "output" ? isRandomValue : isPassword);
}

function isNamedSecret(name: string, value: string, kind: SourceKind): boolean {
  if (SETTING_NAME.test(name)) return false;
  const isPasswordName = PASSWORD_NAME.test(name);
  if (isPasswordName || TOKEN_NAME.test(name)) {
    if (kind === "output") return isRandomValue(value) && /\d/.test(value) && !/[(){}]/.test(value);
    if (kind === "private") return isPassword(value);
    return isPasswordName ? isPassword(value) && !/\s/.test(value) : isRandomValue(value);
  }
  // Outside a private file, a field that is named only "key" holds an identifier.
  const canHoldKey = kind === "private" || (kind === "settings" && !/^keys?$/.test(name));
  return canHoldKey && KEY_NAME.test(name) && isRandomValue(value);
}

/** A long random word is a token under any name. With separators it needs both cases, unlike a UUID or a slug. */
function isUnnamedToken(name: string, value: string): boolean {
  if (SETTING_NAME.test(name) || !/^(?!0x)[\w+/-]{20,}={0,2}$/.test(value)) return false;
  const hasBothCases = /[a-z]/.test(value) && /[A-Z]/.test(value);
  return (hasBothCases || !/[_/-]/.test(value)) && isRandomValue(value);
}

function isPassword(value: string): boolean {
  const minLength = /\d/.test(value) ? 12 : MIN_PASSPHRASE_LENGTH;
  return isRandomValue(value) || (isCandidate(value) && value.length >= minLength);
}

function isRandomValue(value: string): boolean {
  return isCandidate(value) && !/\s/.test(value) && !consistsOfWords(value);
}

function isCandidate(value: string): boolean {
  if (value.length < MIN_SECRET_LENGTH || !/^[ -~]+$/.test(value)) return false;
  if (PLACEHOLDER.test(value) || CSS_VALUE.test(value) || value.includes("-----BEGIN")) return false;
  if (VERSION_OR_ARITHMETIC.test(value)) return false;
  // Base64 can start with a slash.
  const isBase64 = /^[A-Za-z\d+/]{40,}={0,2}$/.test(value) && !consistsOfWords(value);
  return (isBase64 || !PATH_OR_URL.test(value)) && value.replace(GENERIC_WORDS, "") !== "";
}

/** Returns whether `value` reads as words and short numbers, as "colorPrimary500" and "base64url" do. */
function consistsOfWords(value: string): boolean {
  const segments = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const hasRandomSegment = segments.some((segment) => /^.{16}|\d{5}|[^aeiouy\d]{6}/i.test(segment));
  return !hasRandomSegment && segments.join("").length >= 3 * segments.length;
}

function toSnakeCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[.-]/g, "_")
    .toLowerCase();
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function listCaptures(pattern: RegExp, text: string): string[] {
  return [...text.matchAll(pattern)].map(([, value = ""]) => value);
}

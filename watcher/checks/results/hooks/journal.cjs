// What the hooks and reporters of all Node runners share. Journals are written beside this file.
// The functions are taken now, since tests may replace them.
const { appendFileSync, realpathSync, writeFileSync } = require("node:fs");
const { join, relative } = require("node:path");
const { isMainThread } = require("node:worker_threads");

const top = process.cwd();

function openJournal() {
  const name = `${Date.now()}-${process.pid}-${process.hrtime.bigint()}.journal`;
  const path = join(__dirname, name);
  writeFileSync(path, "");
  return path;
}

function addCase(journal, file, names, outcome, message = "") {
  const id = [file && relative(top, file), ...names].filter(Boolean).join(" > ");
  // Through a buffer, since a lone surrogate is not valid JSON.
  const valid = (text) => Buffer.from(text).toString();
  const line = { id: valid(id), outcome, message: valid(String(message).slice(0, 2000)) };
  appendFileSync(journal, `${JSON.stringify(line)}\n`);
}

function endJournal(journal) {
  appendFileSync(journal, "end\n");
}

// A runner that a test starts is then not recorded.
function keepHookFromChildren() {
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(/--require "(?:[^"\\]|\\.)*-hook\.cjs" ?/, "");
}

function scriptMatches(pattern) {
  try {
    return isMainThread && pattern.test(realpathSync(require.resolve(process.argv[1])));
  } catch {
    return false;
  }
}

// Options go before a `--`, after which all words are names of files.
function addOptions(...options) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

function hasOption(pattern) {
  return process.argv.slice(2).some((word) => pattern.test(word));
}

module.exports = { addCase, addOptions, endJournal, hasOption, keepHookFromChildren, openJournal, scriptMatches };

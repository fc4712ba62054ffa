// Adds our reporter to jest, and takes it out of watch mode.
const { addOptions, hasOption, keepHookFromChildren, openJournal, scriptMatches } = require("./journal.cjs");

const runsNoTests = /^(--(version|help|listTests|showConfig|clearCache)|-v|-h)$/;

if (scriptMatches(/\/jest(-cli)?\/bin\/jest\.js$/) && !hasOption(runsNoTests)) {
  keepHookFromChildren();
  process.env.PANEWATCH_JOURNAL = openJournal();
  process.argv = process.argv.filter((word) => !/^--watch(All|-all)?(=|$)/.test(word));
  if (!hasOption(/^--reporters\b/)) addOptions("--reporters=default");
  addOptions(`--reporters=${require.resolve("./jest-reporter.cjs")}`);
}

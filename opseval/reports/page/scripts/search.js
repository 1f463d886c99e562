// Decides which trials a search finds. Each word must match.
// A word that is a whole name in this run matches only that name, so `timeout` doesn't find `no-timeout`.
// Any other matches the names that start with it. `check:`, `fault:`, `case:` and the like narrow a word.
const MIN_ID_CHARACTERS = 4;
const namesInRun = new Set();

function withPlainNames(fault) {
  const plain = fault.split(/[@:]/)[0];
  return [fault, plain, plain.split("/").at(-1)];
}

// Gives a trial the names that it is found by, and returns it.
function indexed(trial) {
  const names = {
    scenario: [trial.scenario],
    case: [trial.case],
    fault: [...trial.faults.split(",").map((each) => each.trim()), ...trial.members].flatMap(withPlainNames),
    check: trial.checks,
    verdict: [trial.verdict],
    outcome: [trial.outcome],
  };
  trial.names = {};
  for (const [kind, some] of Object.entries(names)) {
    trial.names[kind] = [...new Set(some.map((each) => each.toLowerCase()))];
    for (const name of trial.names[kind]) namesInRun.add(name);
  }
  return trial;
}

function testOfWord(word) {
  const [, kind, text] = word.match(/^(?:(scenario|case|fault|check|verdict|outcome|seed|trial|id)s?:)?(.*)$/);
  if (kind === "trial" || kind === "id") return (trial) => trial.id.startsWith(text);
  if (kind === "seed") return (trial) => trial.seed === text;
  const isWhole = namesInRun.has(text);
  const fits = (name) => (isWhole ? name === text : name.startsWith(text));
  if (!text) return () => true;
  if (kind) return (trial) => trial.names[kind].some(fits);
  const mayBeId = !isWhole && text.length >= MIN_ID_CHARACTERS;
  return (trial) => (mayBeId && trial.id.startsWith(text)) || Object.values(trial.names).some((some) => some.some(fits));
}

function testOfSearch(query) {
  const tests = query.toLowerCase().replace(/:\s+/g, ":").split(/[\s,]+/).filter(Boolean).map(testOfWord);
  return (trial) => tests.every((test) => test(trial));
}

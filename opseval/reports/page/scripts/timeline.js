// Lists a trial's events: in a column for each system, or beside those of the baseline's trial.
function eventLine([number, time, kind, gist, body, failed], isMarked) {
  const parts = [
    make("span", "dim when", `#${number} ${time}`),
    make("span", `kind ${kind}`, kind),
    make("span", failed ? "fail" : "", gist),
  ];
  const line = body
    ? make("details", "", make("summary", "event", ...parts), make("pre", "", body))
    : make("div", "event", ...parts);
  line.dataset.event = number;
  line.classList.toggle("marked", isMarked);
  return line;
}

function stepCard(step, hasItems, isMarked = () => Boolean(step.marked)) {
  const tag = make("p", "tag dim", make("span", "lane-name", `${step.lane} `), hasItems && step.item);
  return make("div", "step", tag, ...step.events.map((each) => eventLine(each, isMarked(each[0]))));
}

function timeline({ lanes, steps, findings, hasItems }) {
  const marked = new Set(findings.flatMap((finding) => finding.events));
  const rows = steps.map((step) => {
    const card = stepCard(step, hasItems, (number) => marked.has(number));
    return make("tr", "", ...lanes.map((lane) => make("td", "", lane === step.lane && card)));
  });
  const head = make("thead", "", make("tr", "", ...lanes.map((lane) => make("th", "", lane))));
  return make("table", "timeline", head, make("tbody", "", ...rows));
}

function goToEvent(number) {
  const line = document.querySelector(`.timeline [data-event="${number}"]`);
  if (!line) return;
  line.scrollIntoView({ block: "center" });
  const target = line.querySelector("summary") ?? line;
  if (target === line) line.tabIndex = -1;
  target.focus({ preventScroll: true });
}

// One of a pair's trials, from the last request that they share.
function pairSide(title, steps, parting, hasItems) {
  const lastRequest = steps.slice(0, parting).findLastIndex(isRequest);
  const start = lastRequest < 0 ? Math.max(0, parting - 1) : lastRequest;
  const cards = steps.slice(start).map((step) => stepCard(step, hasItems));
  if (parting > 0) cards.splice(parting - start, 0, make("p", "parting", "They part here."));
  return make("div", "side", make("h4", "", ...title), ...cards);
}

function sideBySide({ pair, steps, row, hasItems }) {
  if (pair.missing) return make("p", "remark", pair.missing);
  const verdict = row.verdict === "graded" ? `score ${scoreText(row.score)}` : row.verdict;
  const title = (name, word, checks) => [`${name}: `, make("span", word.startsWith("score") ? "" : word, word), ` ${checks.join(", ")}`];
  const [before, after] = pair.parting;
  const shared = steps.slice(0, after).filter(isRequest).length;
  return make(
    "div",
    "",
    make("h3", "", "Beside the baseline"),
    shared > 0 && make("p", "dim", `Their first ${counted(shared)} requests were of the same kinds, and ended alike.`),
    make(
      "div",
      "pair",
      pairSide(title("The baseline", pair.verdict, pair.checks), pair.steps, before, hasItems),
      pairSide(title("This run", verdict, row.checks), steps, after, hasItems),
    ),
  );
}

// The dialog that shows one trial.
let openId = null;

function findingBlock(finding) {
  const named = { item: finding.item, expected: finding.expected, actual: finding.actual, "to fix": finding.fix };
  const facts = Object.entries(named).filter(([, value]) => value);
  const title = make("h3", "", make("span", "check", finding.check), make("span", "dim", ` ${finding.axis} · ${finding.category} `));
  if (finding.events.length) {
    const jump = make("button", "", "Go to its events");
    jump.onclick = () => goToEvent(finding.events[0]);
    title.append(jump);
  }
  return make(
    "div",
    "finding",
    title,
    make("p", "", finding.message),
    make("dl", "", ...facts.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)])),
    finding.log && make("p", "dim", "The end of its log:"),
    finding.log && make("pre", "log", finding.log),
  );
}

function trialParts(detail) {
  const { row, steps } = detail;
  const figures = Object.entries(detail.axes);
  if (row.score !== null) figures.push(["score", scoreText(row.score)]);
  const name = ` ${row.scenario} ${row.case}, seed ${row.seed}, faults ${row.faults}`;
  return [
    make("h2", "", make("span", `badge ${row.verdict}`, row.verdict), name),
    make("p", "split", ...figures.map(([axis, score]) => make("span", "", `${axis} `, make("b", "", score))), row.outcome),
    make("p", "command", detail.replay),
    detail.trace && make("p", "dim", detail.trace),
    row.verdict === "waived" && make("p", "remark", "Waivers cover its findings, so the run's rules count it as passed."),
    detail.error && make("p", "remark", detail.error),
    steps.some(isRequest) && picture(detail),
    ...detail.findings.map(findingBlock),
    detail.notJudged.length && make("p", "remark lines", ["Not judged:", ...detail.notJudged].join("\n")),
    ...detail.calls.map(callBlock),
    detail.pair && sideBySide(detail),
    detail.leftOut && make("p", "dim", detail.leftOut),
    steps.length && make("h3", "", "Every step"),
    steps.length && timeline(detail),
  ];
}

async function partsOrProblem(id) {
  try {
    const detail = await source.detail(id);
    if (detail) return [detail.row.verdict, trialParts(detail)];
    return ["", [make("h2", "", `This page has no trial ${id}.`)]];
  } catch (error) {
    console.error(error);
    return ["", [make("h2", "", `The trial can't be shown: ${error.message}`)]];
  }
}

async function drawTrial(id = null) {
  if (id === openId) return;
  openId = id;
  const dialog = byId("trial");
  if (id === null) return dialog.close();
  const [verdict, parts] = await partsOrProblem(id);
  if (id !== openId) return; // the reader has gone on meanwhile
  byId("detail").replaceChildren(make("div", verdict && `is-${verdict}`, ...parts));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  centrePicture();
}

byId("trial").onclose = () => {
  if (!byId("trial").open && openId !== null) changeAddress({ trial: "" });
};

// Lists the trials, and draws one's timeline. Text enters the page only as text nodes.
"use strict";
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { chunk, trials } = JSON.parse(byId("index").textContent);
let square = null;
let limit = PAGE;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function matches(trial, words) {
  if (byId("unpassed").checked && trial.verdict === "pass") return false;
  if (square && !(trial.scenario === square.scenario && trial.met.includes(square.fault))) return false;
  if (square?.case && trial.case !== square.case) return false;
  trial.text ??= Object.values(trial).join(" ").toLowerCase();
  return words.every((word) => trial.text.includes(word));
}

function row(trial) {
  const link = make("a", "", trial.id);
  link.href = `#${trial.id}`;
  const cells = ["scenario", "case", "seed", "faults", "verdict", "outcome", "check"].map((name) =>
    make("td", name === "verdict" ? trial.verdict : "", trial[name]),
  );
  return make("tr", "", make("td", "command", link), ...cells);
}

function list(rows = PAGE) {
  limit = rows;
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const found = trials.filter((trial) => matches(trial, words));
  byId("rows").replaceChildren(...found.slice(0, limit).map(row));
  byId("count").textContent = `${found.length} of ${trials.length}`;
  byId("more").hidden = found.length <= limit;
  byId("square").hidden = !square;
  if (square) byId("square").textContent = `${square.case || square.scenario} under ${square.fault} ×`;
}

async function detailOf(place) {
  const packed = document.querySelectorAll(".chunk")[Math.floor(place / chunk)].textContent;
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(unpacked).json())[place % chunk];
}

function finding(found) {
  const facts = ["expected", "actual"].flatMap((name) => [make("dt", "", name), make("dd", "", found[name])]);
  const jump = make("button", "", "Go to its events");
  jump.onclick = () => byId(`event-${found.events[0]}`)?.scrollIntoView({ block: "center" });
  const title = make("h3", "", make("span", "fail", found.check), make("span", "dim", ` ${found.axis} · ${found.category} `));
  if (found.events.length) title.append(jump);
  return make("div", "finding", title, make("p", "", found.message), make("dl", "", ...facts));
}

function event([number, time, kind, gist, body, failed], marked) {
  const parts = [make("span", "dim when", `#${number} ${time}`), make("span", `kind ${kind}`, kind), make("span", failed ? "fail" : "", gist)];
  const line = body
    ? make("details", "", make("summary", "event", ...parts), make("pre", "", body))
    : make("div", "event", ...parts);
  line.id = `event-${number}`;
  line.classList.toggle("marked", marked.has(number));
  return line;
}

function timeline({ lanes, steps, findings }) {
  const marked = new Set(findings.flatMap((found) => found.events));
  const rows = steps.map((step) => {
    const card = make("div", "step", ...step.events.map((each) => event(each, marked)));
    return make("tr", "", ...lanes.map((lane) => make("td", "", lane === step.lane && card)));
  });
  const head = make("thead", "", make("tr", "", ...lanes.map((lane) => make("th", "", lane))));
  return make("table", "timeline", head, make("tbody", "", ...rows));
}

async function openTrial() {
  const place = trials.findIndex((trial) => `#${trial.id}` === location.hash);
  if (place < 0) return byId("trial").close();
  const [trial, detail] = [trials[place], await detailOf(place)];
  const axes = Object.entries(detail.axes).map(([axis, score]) => make("span", "", `${axis} `, make("b", "", score)));
  const parts = [
    make("h2", "", make("span", `badge ${trial.verdict}`, trial.verdict), ` ${trial.scenario} ${trial.case}, seed ${trial.seed}, faults ${trial.faults}`),
    make("p", "split", ...axes, make("span", "", trial.outcome)),
    make("p", "command", detail.replay),
    detail.trace && make("p", "dim", detail.trace),
    detail.error && make("p", "remark", detail.error),
    ...detail.findings.map(finding),
    detail.not_judged.length && make("p", "remark lines", ["Not judged:", ...detail.not_judged].join("\n")),
    detail.more && make("p", "dim", `This page leaves out some of the history. For all of it: ${detail.more}`),
    timeline(detail),
  ];
  byId("detail").replaceChildren(make("div", "", ...parts));
  if (!byId("trial").open) byId("trial").showModal();
  byId("trial").scrollTop = 0;
}

byId("heat").onclick = ({ target }) => {
  if (!target.dataset.fault) return;
  square = target.dataset;
  byId("unpassed").checked = false;
  list();
  byId("trials").scrollIntoView();
};
byId("square").onclick = () => {
  square = null;
  list();
};
byId("search").oninput = byId("unpassed").onchange = () => list();
byId("more").onclick = () => list(limit + 4 * PAGE);
byId("trial").onclose = () => {
  if (!byId("trial").open) history.replaceState(null, "", "#/");
};
window.onhashchange = openTrial;
byId("unpassed").checked = trials.some((trial) => trial.verdict !== "pass");
list();
openTrial();

// The list of trials: narrowed, sorted and cut as the address says.
const FIRST_ROWS = 50;
const MORE_ROWS = 200;
const MOST_ROWS_PRINTED = 2000;
const headers = [...document.querySelectorAll("[data-column]")];
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
const trials = [];
let loading = "Loading the trials.";
let drawnAs = null;

// Unless the reader has chosen, a list that nothing else narrows starts with what did not pass.
function isUnpassedOnly(state) {
  if (state.show) return state.show === "unpassed";
  return settings.hasUnpassed && !state.q && !NARROWING_KEYS.some((key) => state[key]);
}

function found(state) {
  const isFound = testOfSearch(state.q ?? "");
  const unpassedOnly = isUnpassedOnly(state);
  return trials.filter(
    (trial) =>
      (!unpassedOnly || trial.verdict === "fail" || trial.verdict === "error") &&
      (!state.fault || trial.met.includes(state.fault)) &&
      ["scenario", "case", "cause"].every((key) => !state[key] || trial[key] === state[key]) &&
      isFound(trial),
  );
}

function sorted(some, state) {
  const column = state.sort;
  if (!headers.some((header) => header.dataset.column === column)) return some;
  const sign = state.order === "down" ? -1 : 1;
  const isNumber = ["requests", "seconds", "score"].includes(column);
  if (isNumber) return some.sort((one, other) => sign * ((one[column] ?? -1e9) - (other[column] ?? -1e9)));
  if (column === "id") return some.sort((one, other) => sign * (one.id < other.id ? -1 : 1));
  return some.sort((one, other) => sign * inOrder(one[column], other[column]));
}

function cellOf(trial, column, state) {
  if (column === "id") {
    const link = make("a", "", trial.id);
    link.href = fragmentOf({ ...state, trial: trial.id });
    return make("td", "command", link);
  }
  const asText = { seconds: (value) => value.toFixed(1), score: scoreText }[column] ?? String;
  const text = trial[column] !== null && asText(trial[column]);
  const cell = make("td", column === "verdict" ? trial.verdict : "", text);
  cell.dataset.name = column;
  return cell;
}

function describeNarrowing(state) {
  const place = state.case || state.scenario;
  return [state.cause, place, state.fault && `under ${state.fault}`].filter(Boolean).join(" ");
}

function drawList(state, most = Number(state.rows) || FIRST_ROWS) {
  // Opening a trial changes nothing here, and a row that is drawn again loses the keyboard's focus.
  const drawAs = JSON.stringify([{ ...state, trial: undefined }, most, trials.length, loading]);
  if (drawAs === drawnAs) return;
  drawnAs = drawAs;
  const some = sorted(found(state), state);
  const shown = some.slice(0, most);
  const focused = byId("rows").contains(document.activeElement) && document.activeElement.textContent;
  const rows = shown.map((trial) => make("tr", "", ...headers.map((each) => cellOf(trial, each.dataset.column, state))));
  byId("rows").replaceChildren(...rows);
  rows[shown.findIndex((trial) => trial.id === focused)]?.querySelector("a").focus();

  const cut = shown.length < some.length && `The first ${counted(shown.length)} are shown.`;
  const count = `${counted(some.length)} of ${counted(trials.length)} trials.`;
  byId("count").textContent = [count, cut, loading].filter(Boolean).join(" ");
  byId("more").hidden = !cut;
  byId("unpassed").checked = isUnpassedOnly(state);
  if (byId("search").value !== (state.q ?? "")) byId("search").value = state.q ?? "";
  byId("narrowed").hidden = !describeNarrowing(state);
  byId("narrowed").textContent = `${describeNarrowing(state)} ×`;
  byId("narrowed").ariaLabel = `${describeNarrowing(state)}: stop listing only these`;
  for (const header of headers) {
    const direction = state.order === "down" ? "descending" : "ascending";
    header.ariaSort = header.dataset.column === state.sort ? direction : null;
  }
}

async function loadTrials() {
  try {
    for await (const some of source.rows()) {
      for (const trial of some) trials.push(indexed(trial));
      loading = `Still loading, to ${counted(settings.count)}.`;
      drawList(readAddress());
    }
    loading = "";
  } catch (error) {
    loading = `The rest can't be loaded: ${error.message}`;
  }
  drawList(readAddress());
  byId("trials").ariaBusy = "false";
}

function goToList() {
  byId("trials").scrollIntoView();
  byId("trials-title").focus();
}

for (const header of headers) {
  header.onclick = () => {
    const { sort, order } = readAddress();
    const column = header.dataset.column;
    changeAddress({ sort: column, order: sort === column && !order ? "down" : "" });
  };
}
let isTyping = false;
byId("search").oninput = ({ target }) => {
  changeAddress({ q: target.value, rows: "" }, isTyping);
  isTyping = true;
};
byId("search").onchange = byId("search").onblur = () => (isTyping = false);
byId("unpassed").onchange = ({ target }) => changeAddress({ show: target.checked ? "unpassed" : "all", rows: "" });
byId("narrowed").onclick = () => {
  changeAddress({ ...Object.fromEntries(NARROWING_KEYS.map((key) => [key, ""])), show: "all" });
  byId("search").focus();
};
byId("more").onclick = () => {
  const count = byId("rows").rows.length;
  changeAddress({ rows: count + MORE_ROWS }, true);
  byId("rows").rows[count]?.querySelector("a").focus();
};
byId("skip").onclick = goToList;
byId("rows").onclick = ({ target }) => {
  if (!target.closest("a") && getSelection().isCollapsed) target.closest("tr")?.querySelector("a").click();
};
byId("rows").onkeydown = (event) => {
  const row = event.target.closest("tr");
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
};
window.onbeforeprint = () => drawList(readAddress(), MOST_ROWS_PRINTED);
window.onafterprint = () => drawList(readAddress());

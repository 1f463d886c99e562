// Draws a trial as a picture: the agent's lane on top, one for each system below, and the steps from left to right.
// A request is an arrow down, and its reply is an arrow up. Only the steps that matter get room for words.
const LANE_GAP = 84;
const AGENT_Y = 58;
const NAMES_WIDTH = 92;
const LINE_HEIGHT = 13;
const CHARACTER_WIDTH = 6.2;
const PLAIN_WIDTH = 15;
const REPLY_OFFSET = 5;
const MOST_FAILURES_WITH_WORDS = 12;

const isRequest = (step) => step.lane !== "agent";
const numberOf = (step) => step.events[0][0];

// Returns the lines that stand under a step, each with its tone.
function wordsOf(step, hasItems) {
  if (!isRequest(step)) return step.marked || step.label === "reported" ? [[step.label, step.marked ? "fail" : ""]] : [];
  if (!(step.marked || step.failed || step.fault || step.committed)) return [];
  const lines = [[hasItems && step.item ? `${step.label} ${step.item}` : step.label, ""]];
  if (step.doubled) lines.push(["committed again", "fail"]);
  else if (step.committed) lines.push([step.failed ? "committed, reply lost" : "committed", "committed"]);
  if (step.fault) lines.push([`fault: ${step.fault}`, "fail"]);
  return lines;
}

// Returns each step with its words and its place from the left.
function layOut(steps, hasItems) {
  let left = 8;
  let failures = 0;
  const placed = steps
    .filter((step) => isRequest(step) || step.marked || step.label !== "logged")
    .map((step) => {
      const isRoutine = !step.marked && !step.committed && step.failed && ++failures > MOST_FAILURES_WITH_WORDS;
      const words = isRoutine ? [] : wordsOf(step, hasItems);
      const width = Math.max(PLAIN_WIDTH, ...words.map(([text]) => text.length * CHARACTER_WIDTH + 12));
      left += width;
      return { step, words, width, x: left - width / 2 };
    });
  return { placed, width: left + 8 };
}

function arrow(x, from, to, className) {
  const back = to > from ? -5 : 5;
  return makeSvg("path", { class: className, d: `M${x} ${from}V${to}m-2.5 ${back}l2.5 ${-back}l2.5 ${back}` });
}

function text(x, y, words, className, anchor = "middle") {
  return makeSvg("text", { x, y, class: className, "text-anchor": anchor }, words);
}

function requestShapes({ step, words, x }, laneY) {
  const [from, to] = step.toAgent ? [laneY, AGENT_Y] : [AGENT_Y, laneY];
  const clear = to > from ? 7 : -7;
  const replyX = x + REPLY_OFFSET / 2 + 1;
  const shapes = [arrow(x - REPLY_OFFSET / 2, from, to - clear, "request")];
  const endY = step.toAgent ? from - 30 : from + 30;
  if (step.failed) {
    shapes.push(makeSvg("path", { class: "reply lost", d: `M${replyX} ${to - clear}V${endY}` }));
    shapes.push(makeSvg("path", { class: "cross", d: `M${replyX - 4} ${endY - 4}l8 8m0 -8l-8 8` }));
    if (words.length) shapes.push(text(replyX + 8, endY + 4, step.answer ?? "refused", "fail", "start"));
  } else {
    shapes.push(arrow(replyX, to - clear, from + clear / 3, "reply"));
  }
  const tone = step.doubled ? "commit doubled" : "commit";
  shapes.push(
    step.committed
      ? makeSvg("path", { class: tone, d: `M${x} ${laneY - 9}l9 9l-9 9l-9 -9z` })
      : makeSvg("circle", { class: step.fault ? "stop faulted" : "stop", cx: x, cy: laneY, r: step.fault ? 5 : 3 }),
  );
  return shapes;
}

function stepShapes(place, lanes, height) {
  const { step, words, width, x } = place;
  const laneY = AGENT_Y + lanes.indexOf(step.lane) * LANE_GAP;
  const said = step.events.map(([number, time, kind, gist]) => `#${number} ${time} ${kind} ${gist}`).join("\n");
  const shapes = makeSvg(
    "g",
    { class: [step.marked && "proof", words.length ? "notable" : "routine"].filter(Boolean).join(" ") },
    makeSvg("title", {}, said),
    makeSvg("rect", { x: x - width / 2 + 1, y: AGENT_Y - 8, width: width - 2, height: height - AGENT_Y + 6, rx: 4 }),
    ...(isRequest(step) ? requestShapes(place, laneY) : [makeSvg("circle", { class: "stop", cx: x, cy: AGENT_Y, r: 3 })]),
    ...words.map(([line, tone], index) => text(x, laneY + 23 + index * LINE_HEIGHT, line, tone)),
  );
  shapes.onclick = () => goToEvent(numberOf(step));
  return shapes;
}

// Returns the arc from a failed request to its next try.
function retryShapes(place, placesByNumber) {
  const earlier = placesByNumber.get(place.step.repeats);
  if (!earlier) return [];
  const isDoubled = place.step.doubled;
  const middle = (earlier.x + place.x) / 2;
  const rise = isDoubled ? 56 : 26;
  const d = `M${earlier.x} ${AGENT_Y - 3}Q${middle} ${AGENT_Y - rise} ${place.x} ${AGENT_Y - 3}`;
  const words = isDoubled ? "the retry doubled it" : place.x - earlier.x > 40 && "retry";
  return [
    makeSvg("path", { class: isDoubled ? "retry doubled" : "retry", d }),
    words && text(middle, AGENT_Y - rise / 2 - 7, words, isDoubled ? "fail strong" : "dim"),
  ];
}

function pictureSummary(steps) {
  const count = (test) => steps.filter(test).length;
  const lost = count((step) => step.committed && step.failed);
  return (
    `The requests in order. Sent: ${count(isRequest)}. Failed: ${count((step) => step.failed)}. ` +
    `Committed with the reply lost: ${lost}. Committed again: ${count((step) => step.doubled)}.`
  );
}

function picture({ lanes: systemsFirst, steps, hasItems }) {
  const lanes = ["agent", ...systemsFirst.filter((lane) => lane !== "agent")];
  const { placed, width } = layOut(steps, hasItems);
  const height = AGENT_Y + (lanes.length - 1) * LANE_GAP + 60;
  const laneY = (index) => AGENT_Y + index * LANE_GAP;
  const placesByNumber = new Map(placed.map((place) => [numberOf(place.step), place]));
  const names = makeSvg(
    "svg",
    { width: NAMES_WIDTH, height, "aria-hidden": "true" },
    ...lanes.map((lane, index) => text(NAMES_WIDTH - 8, laneY(index) + 4, lane, "strong", "end")),
  );
  const drawing = makeSvg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": pictureSummary(steps) },
    ...lanes.map((_, index) => makeSvg("path", { class: "lane", d: `M0 ${laneY(index)}H${width}` })),
    ...lanes.map((lane, index) => text(0, laneY(index) - 6, lane, "strong printed", "start")),
    ...placed.map((place) => stepShapes(place, lanes, height)),
    ...placed.flatMap((place) => retryShapes(place, placesByNumber)),
  );
  const legend = "An arrow down is a request, and an arrow up its reply. ◆ is a commit, and × a failed or lost reply. Shading proves a finding.";
  const box = make("div", "picture", names, scrolling("The picture of the trial", drawing));
  return make("div", "", box, make("p", "dim legend", legend));
}

// Scrolls a picture that is wider than its box to the step that matters most.
function centrePicture() {
  const box = document.querySelector(".picture .scroll");
  const step = box?.querySelector(".retry.doubled") ?? box?.querySelector(".proof");
  if (!step) return;
  const { x, width } = step.getBBox();
  box.scrollLeft = x + width / 2 - box.clientWidth / 2;
}

// Plays a call beside its transcript.
const minutesText = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function delayText(speaker, seconds) {
  if (speaker !== "agent" || seconds === null) return "";
  return seconds < 0 ? "talks over" : `after ${seconds.toFixed(1)} s`;
}

function callBlock({ title, delay, mp3, lines }) {
  const player = make("audio");
  player.controls = true;
  player.ariaLabel = title;
  if (mp3) player.src = `data:audio/mpeg;base64,${mp3}`;
  const rows = lines.map(([seconds, speaker, text, delaySeconds]) => {
    const start = make(mp3 ? "button" : "span", "", minutesText(seconds));
    start.onclick = () => {
      player.currentTime = seconds;
      player.play();
    };
    const who = make("td", "", speaker, make("div", "dim", delayText(speaker, delaySeconds)));
    return make("tr", "", make("td", "", start), who, make("td", "", text));
  });
  player.ontimeupdate = () => {
    const now = lines.findLastIndex(([seconds]) => seconds <= player.currentTime);
    rows.forEach((row, place) => row.classList.toggle("playing", place === now));
  };
  const head = make("tr", "", ...["Time", "Speaker", "Words"].map((name) => make("th", "", name)));
  return make(
    "div",
    "call",
    make("h3", "", `The ${title}`),
    make("p", "", delay, make("span", "dim", " Its words are as opseval recognized them.")),
    mp3 ? player : make("p", "dim", "This page doesn't hold its sound. opseval view has it."),
    make("table", "", make("thead", "", head), make("tbody", "", ...rows)),
  );
}

// A dialog that closes would go on playing.
byId("trial").addEventListener("close", () => document.querySelectorAll("audio").forEach((each) => each.pause()));

// Starts the page, and keeps it as its address says.
function showAddress() {
  const state = readAddress();
  drawList(state);
  drawTrial(state.trial);
}

const isAboutTheList = (state) => !state.trial && ["q", "sort", "show", ...NARROWING_KEYS].some((key) => state[key]);

// A link to a trial keeps the list as it is, and a link to some trials leads to the list.
document.querySelector("main").onclick = (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const wanted = readFragment(link.hash);
  if (wanted.trial) {
    link.focus();
    return changeAddress({ trial: wanted.trial });
  }
  const cleared = Object.fromEntries(["q", "show", "rows", ...NARROWING_KEYS].map((key) => [key, ""]));
  changeAddress({ ...cleared, ...wanted });
  goToList();
};
window.onhashchange = () => {
  isTyping = false;
  showAddress();
};
showAddress();
const isFirstVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
if (isFirstVisit && isAboutTheList(readAddress())) requestAnimationFrame(goToList);
loadTrials();

// The state of the list and the open trial. It lives in the URL's fragment, so a link, a reload and Back keep it.
const NARROWING_KEYS = ["fault", "scenario", "case", "cause"];

function readFragment(hash) {
  const fragment = hash.slice(1);
  if (/^\w+$/.test(fragment)) return { trial: fragment };
  return Object.fromEntries([...new URLSearchParams(fragment)].filter(([, value]) => value));
}

const readAddress = () => readFragment(location.hash);

function fragmentOf(state) {
  const given = Object.entries(state).filter(([, value]) => value);
  if (given.length === 1 && state.trial) return `#${state.trial}`;
  return `#${new URLSearchParams(given).toString() || "/"}`;
}

// Each change is a step for Back, unless it `replaces` the one before, as a further letter of a search does.
function changeAddress(changes, replaces = false) {
  const fragment = fragmentOf({ ...readAddress(), ...changes });
  if (fragment !== location.hash) history[replaces ? "replaceState" : "pushState"](null, "", fragment);
  showAddress();
}

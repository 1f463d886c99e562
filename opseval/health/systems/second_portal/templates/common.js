// What both pages use: making elements, and calling the server.

const MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October",
  "November", "December"];
let lastId = 0;

// Returns an element. A child that is a string is text, and never markup.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value !== null) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.filter((child) => child !== null));
  return made;
}

// Returns a control under its label. Ids are counted, so they differ from one visit to the next.
function labelled(text, control, hint = null) {
  control.id = "c" + ++lastId;
  return element("div", {class: "field"},
    element("label", {for: control.id}, text), control, hint && element("small", {}, hint));
}

function planChooser(plans) {
  const options = plans.map((plan) => element("option", {value: plan.code}, plan.name));
  return element("select", {required: true}, element("option", {value: ""}, "Choose a plan"), ...options);
}

// Returns a day such as 2026-03-09 as "9 March 2026".
function dayInWords(day) {
  const [year, month, date] = day.split("-").map(Number);
  return `${date} ${MONTHS[month - 1]} ${year}`;
}

// Tells the shell something, from the shell itself or from its frame.
function tellShell(message) {
  const shell = window.frameElement ? window.parent : window;
  shell.postMessage(message, window.location.origin);
}

// Returns the status and the data of a call, with a spinner in `place` until then. The status is 0 with no answer.
async function call(name, values, place) {
  const spinner = element("div", {class: "spinner", role: "progressbar", "aria-label": "Loading"});
  place.append(spinner);
  let status = 0;
  let data = {toast: {tone: "error", text: "We got no answer. Check Activity before you try again."}};
  try {
    const options = {method: "POST", headers: {"content-type": "application/json"}, body: JSON.stringify(values)};
    const response = await fetch(`${BASE}/calls/${name}`, options);
    if (response.ok && response.headers.get("content-type").includes("html")) {
      status = 401;  // a sign-in page in place of the answer
      data = {toast: {tone: "error", text: "You are signed out."}};
    } else {
      data = await response.json();
      status = response.status;
    }
  } catch {
    // The toast above says so.
  }
  spinner.remove();
  if (data.toast) tellShell({toast: data.toast});
  if (status === 401 && name !== "sign-in") tellShell({isSignedOut: true});
  return {status, data};
}

// Returns a form that runs `send` when it is submitted, with its buttons off until that ends.
function actionForm(send, ...children) {
  const form = element("form", {}, ...children);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const buttons = [...form.querySelectorAll("button[type=submit]")];
    buttons.forEach((button) => (button.disabled = true));
    await send(form);
    buttons.forEach((button) => (button.disabled = false));
  });
  return form;
}

function submitButton(text) {
  return element("button", {type: "submit", class: "main"}, text);
}

// The shell: signing in, the menu, and toasts.

const TOAST_MILLISECONDS = 8000;
const view = document.getElementById("view");
const menu = document.getElementById("menu");
let plans = [];

function showToast({tone, text}) {
  const toast = element("p", {class: "toast " + tone}, text);
  document.getElementById("toasts").append(toast);
  setTimeout(() => toast.remove(), TOAST_MILLISECONDS);
}

function showSignIn() {
  const userId = element("input", {required: true, autocomplete: "username"});
  const passphrase = element("input", {required: true, type: "password", autocomplete: "current-password"});
  const form = actionForm(async (place) => {
    const {status} = await call("sign-in", {user_id: userId.value, passphrase: passphrase.value}, place);
    if (status === 200) await start();
  }, labelled("User ID", userId), labelled("Passphrase", passphrase), submitButton("Enter"));
  menu.replaceChildren();
  view.replaceChildren(element("section", {class: "card narrow"}, element("h1", {}, "Welcome back"), form));
}

function showForm() {
  const frame = element("iframe", {src: BASE + "/form", title: "Precertification form"});
  view.replaceChildren(element("h1", {}, "New precertification"), frame);
}

async function start() {
  const {status, data} = await call("plans", {}, view);
  if (status === 401) return;
  if (!data.plans) {
    const again = element("button", {onclick: start}, "Try again");
    view.replaceChildren(element("h1", {}, "Quayside did not load"), again);
    return;
  }
  plans = data.plans;
  menu.replaceChildren(
    element("button", {onclick: showActivity}, "Activity"),
    element("button", {onclick: showForm}, "New precertification"));
  showActivity();
}

window.addEventListener("message", (event) => {
  if (event.origin !== window.location.origin) return;
  if (event.data.toast) showToast(event.data.toast);
  if (event.data.isSignedOut) showSignIn();
});
if (IS_SIGNED_IN) start();
else showSignIn();

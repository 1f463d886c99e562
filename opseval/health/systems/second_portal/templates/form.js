// The precertification form, in its frame. Each part appears once the one before it has been answered.

const root = document.getElementById("form");

function part(title, ...children) {
  return element("section", {class: "card"}, element("h2", {}, title), ...children);
}

function showForm(plans) {
  const plan = planChooser(plans);
  const rest = element("div");
  const forget = () => rest.replaceChildren();
  const subscriber = textBox("Subscriber number", {required: true, oninput: forget});
  const born = datePicker("Born");
  const procedure = typeAhead("Procedure", "procedure", () => plan.value, () => {
    forget();
    who.hidden = procedure.value() === null;
  });
  const who = actionForm(async () => {
    forget();
    const about = {plan: plan.value, subscriber: subscriber.value(), procedure: procedure.value()};
    const {data} = await call("criteria", about, rest);
    if (!data.prompts) return;
    const found = element("p", {}, "Subscriber: " + data.subscriber_name);
    const notNeeded = part("No precertification is needed", element("p", {}, "This plan covers it without one."));
    rest.replaceChildren(found, data.needed ? details(about, born, data.prompts, () => showForm(plans)) : notNeeded);
  }, part("For whom", subscriber.node, born.node, submitButton("Look up criteria")));
  who.hidden = true;
  procedure.node.hidden = true;
  plan.addEventListener("change", () => {
    forget();
    procedure.node.hidden = !plan.value;
  });
  root.replaceChildren(element("h1", {class: "unseen"}, "Precertification form"),
    part("What is planned", labelled("Plan", plan), procedure.node), who, rest);
}

// Returns the prompts' fields, and a function that gives the replies to those that are showing.
function clinicalPrompts(prompts) {
  const controls = new Map();

  function update() {
    const replies = {};
    for (const prompt of prompts) {
      const control = controls.get(prompt.key);
      control.node.hidden = !Object.entries(prompt.shown_if).every(([key, reply]) => replies[key] === reply);
      if (!control.node.hidden && control.value() !== null) replies[prompt.key] = control.value();
    }
    return replies;
  }

  for (const {key, text, hint, kind, choices: options} of prompts) {
    if (kind === "choice") controls.set(key, choices(text, options, hint, update));
    else if (kind === "date") controls.set(key, datePicker(text));
    else controls.set(key, textBox(text, {inputmode: "decimal"}, hint));
  }
  update();
  return {nodes: [...controls.values()].map((control) => control.node), replies: update};
}

function details(about, born, prompts, clear) {
  const clinical = clinicalPrompts(prompts);
  const fields = {
    born,
    condition: typeAhead("Condition", "condition", () => about.plan),
    from_day: datePicker("From"),
    to_day: datePicker("To"),
    quantity: textBox("Quantity", {inputmode: "numeric", pattern: "[0-9]+"}),
    clinician_name: textBox("Ordering clinician"),
    clinician_npi: textBox("Clinician's NPI"),
    callback: textBox("Callback number", {type: "tel"}),
  };
  const anyway = element("input", {type: "checkbox"});
  const warning = element("label", {class: "choice", hidden: true}, anyway, "Send it although it is a duplicate");

  async function send(form) {
    const lacking = Object.values(fields).find((field) => field.value() === null);
    if (lacking) {
      tellShell({toast: {tone: "error", text: lacking.node.querySelector("label").textContent + " is missing."}});
      return;
    }
    const values = Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field.value()]));
    const replies = clinical.replies();
    const {status} = await call("send", {...about, ...values, replies, despite_duplicate: anyway.checked}, form);
    if (status === 200) clear();
    if (status === 409) warning.hidden = false;
  }

  return actionForm(send,
    part("Clinical picture", ...clinical.nodes, fields.condition.node),
    part("When, and how much", fields.from_day.node, fields.to_day.node, fields.quantity.node),
    part("Who is asking", fields.clinician_name.node, fields.clinician_npi.node, fields.callback.node),
    warning, submitButton("Send"));
}

async function start() {
  const {data} = await call("plans", {}, root);
  if (data.plans) showForm(data.plans);
  else root.replaceChildren(element("button", {onclick: start}, "Load the form again"));
}

start();

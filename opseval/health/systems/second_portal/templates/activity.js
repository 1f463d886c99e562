// Activity: a subscriber's precertifications, and what can be added to each.

function showActivity() {
  const plan = planChooser(plans);
  const subscriber = element("input", {required: true});
  const results = element("div", {class: "results"});
  const form = actionForm(async () => {
    results.replaceChildren();
    const {data} = await call("activity", {plan: plan.value, subscriber: subscriber.value.trim()}, results);
    if (!data.precertifications) return;
    const cards = data.precertifications.map((found) => cardFor(found, plan.value));
    results.replaceChildren(element("h2", {}, `${cards.length} found`), ...cards);
  }, labelled("Plan", plan), labelled("Subscriber number", subscriber), submitButton("Find"));
  form.className = "card row";
  view.replaceChildren(element("h1", {}, "Activity"), form, results);
}

function cardFor(found, plan) {
  const span = (first, last) => first && `${dayInWords(first)} to ${dayInWords(last)}`;
  const facts = {
    "Standing": found.standing,
    "Procedure": found.procedure,
    "Quantity asked": found.quantity,
    "Span asked": span(found.from_day, found.to_day),
    "Certification number": found.certification,
    "Quantity certified": found.certified_quantity,
    "Span certified": span(found.certified_from, found.certified_to),
    "Remarks": found.remarks,
    "Awaiting": found.awaiting.join("; "),
    "Records": found.records.join(", "),
    "Appeal received": found.appeals.join(", "),
  };
  const rows = Object.entries(facts).filter(([, value]) => value)
    .flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, String(value))]);
  const panel = element("div");
  const about = {plan, tracking: found.tracking};
  const opener = (text, make) => element("button", {onclick: () => panel.replaceChildren(make(about))}, text);
  const isDenied = found.standing === "Not certified";
  const title = "Tracking number " + found.tracking;
  return element("article", {class: "card", "aria-label": title},
    element("h3", {}, title),
    element("dl", {}, ...rows),
    element("div", {class: "row"},
      found.standing === "Open" ? opener("Add a record", recordForm) : null,
      isDenied ? element("button", {onclick: showForm}, "Resubmit") : null,
      isDenied && found.can_appeal ? opener("Appeal", appealForm) : null),
    panel);
}

function recordForm(about) {
  const chooser = element("input", {type: "file", required: true});
  return actionForm(async (form) => {
    const [file] = await filesIn(chooser);
    const {status} = await call("add-record", {...about, file}, form);
    if (status === 200) form.remove();
  }, labelled("Record", chooser), submitButton("Add"));
}

function appealForm(about) {
  const statement = element("textarea", {rows: 3, maxlength: 4000});
  const chooser = element("input", {type: "file", required: true, multiple: true});
  return actionForm(async (form) => {
    const {status} = await call("appeal", {...about, statement: statement.value, files: await filesIn(chooser)}, form);
    if (status === 200) form.remove();
  }, labelled("Statement (optional)", statement), labelled("Evidence", chooser), submitButton("File the appeal"));
}

function filesIn(chooser) {
  return Promise.all([...chooser.files].map((file) => new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve({name: file.name, content_base64: reader.result.split(",")[1] ?? ""});
    reader.readAsDataURL(file);
  })));
}

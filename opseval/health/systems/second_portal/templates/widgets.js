// The form's own controls. Each is {node, value()}, and its value is null until it has one.

const TYPING_MILLISECONDS = 250;

// A code counts only once it is picked from the list. Typing again unpicks it.
function typeAhead(text, kind, plan, onChange = () => {}) {
  const list = element("ul", {role: "listbox", id: "list" + ++lastId, "aria-label": text + " suggestions", hidden: true});
  const input = element("input", {role: "combobox", "aria-controls": list.id, "aria-expanded": "false", autocomplete: "off"});
  const node = labelled(text, input, "Type a code or a name, and pick from the list.");
  input.after(list);
  let picked = null;
  let timer = null;

  function show(options) {
    list.replaceChildren(...options);
    list.hidden = !options.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
  }

  function option({code, name}) {
    const pick = () => {
      picked = code;
      input.value = `${code} · ${name}`;
      show([]);
      onChange();
    };
    const onkeydown = (event) => event.key === "Enter" && pick();
    return element("li", {role: "option", tabindex: 0, onclick: pick, onkeydown}, `${code} · ${name}`);
  }

  async function suggest() {
    const typed = input.value;
    if (typed.trim().length < 2) return;
    const {data} = await call("suggest", {plan: plan(), kind, text: typed.trim()}, node);
    if (input.value !== typed || !data.suggestions) return;
    const nothing = element("li", {role: "option", "aria-disabled": "true"}, "No matches");
    show(data.suggestions.length ? data.suggestions.map(option) : [nothing]);
  }

  input.addEventListener("input", () => {
    picked = null;
    show([]);
    onChange();
    clearTimeout(timer);
    timer = setTimeout(suggest, TYPING_MILLISECONDS);
  });
  return {node, value: () => picked};
}

// A field that can't be typed in. A click opens a calendar.
function datePicker(text, onChange = () => {}) {
  const input = element("input", {readonly: true, placeholder: "Pick a day", "aria-haspopup": "dialog"});
  const node = labelled(text, input);
  let picked = null;

  function open() {
    document.querySelector(".calendar")?.remove();
    const [firstYear, firstMonth] = (picked ?? TODAY).split("-").map(Number);
    const month = element("select", {}, ...MONTHS.map((name, at) => element("option", {value: at + 1}, name)));
    const thisYear = Number(TODAY.slice(0, 4));
    const years = Array.from({length: 124}, (_, at) => element("option", {}, String(thisYear + 3 - at)));
    const year = element("select", {}, ...years);
    const days = element("div", {class: "days"});
    const calendar = element("div", {class: "calendar", role: "dialog", "aria-label": "Calendar"},
      element("div", {class: "row"}, labelled("Month", month), labelled("Year", year)), days);

    function dayButton(date) {
      const day = [year.value, month.value.padStart(2, "0"), String(date).padStart(2, "0")].join("-");
      const pick = () => {
        picked = day;
        input.value = dayInWords(day);
        calendar.remove();
        onChange();
      };
      return element("button", {type: "button", "aria-label": dayInWords(day), onclick: pick}, String(date));
    }

    function drawDays() {
      const count = new Date(year.value, month.value, 0).getDate();
      const buttons = Array.from({length: count}, (_, at) => dayButton(at + 1));
      buttons[0].style.gridColumnStart = new Date(year.value, month.value - 1, 1).getDay() + 1;
      days.replaceChildren(...buttons);
    }

    month.value = firstMonth;
    year.value = firstYear;
    calendar.addEventListener("change", drawDays);
    drawDays();
    node.append(calendar);
  }

  input.addEventListener("click", open);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open();
  });
  return {node, value: () => picked};
}

function choices(text, options, hint, onChange) {
  const name = "group" + ++lastId;
  const buttons = options.map((value) => element("input", {type: "radio", name, value, onchange: onChange}));
  const labels = buttons.map((button) =>
    element("label", {class: "choice"}, button, button.value[0].toUpperCase() + button.value.slice(1)));
  const node = element("fieldset", {class: "field"},
    element("legend", {}, text), ...labels, hint && element("small", {}, hint));
  return {node, value: () => buttons.find((button) => button.checked)?.value ?? null};
}

function textBox(text, attributes = {}, hint = null) {
  const input = element("input", attributes);
  return {node: labelled(text, input, hint), value: () => input.value.trim() || null};
}

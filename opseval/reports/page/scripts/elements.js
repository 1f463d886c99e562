// Makes elements. Text enters the page only as text nodes.
const byId = (id) => document.getElementById(id);
const settings = JSON.parse(byId("settings").textContent);
const counted = (number) => number.toLocaleString("en-US");
// Rounded towards 0, so that only a perfect score reads 1.00.
const scoreText = (score) => (Math.trunc(score * 100 + 1e-9) / 100).toFixed(2);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

// A box that scrolls, which a keyboard must be able to reach.
function scrolling(name, content) {
  const box = make("div", "scroll", content);
  box.tabIndex = 0;
  box.role = "group";
  box.ariaLabel = name;
  return box;
}

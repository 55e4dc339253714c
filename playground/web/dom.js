export const byId = (id) => document.getElementById(id);

// A string among the children becomes text, never markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(id, text) {
  byId(id).textContent = text ?? "";
  byId(id).hidden = !text;
}

export function sayError(id, error) {
  say(id, error && (error.line ? `Line ${error.line}: ${error.message}` : error.message));
}

// A derivation, as the bridge's working.py gives it.
export function showWorking(target, { paragraphs, remark, value }) {
  const equation = ([left, sides, note]) => [
    element("dt", {}, left),
    element(
      "dd",
      {},
      ...sides.flatMap((side) => [element("span", {}, `= ${side}`), " "]),
      note ? element("small", {}, note) : "",
    ),
  ];
  target.dataset.value = value ?? "";
  target.replaceChildren(
    remark ? element("p", {}, remark) : "",
    element("dl", {}, ...paragraphs.map((rows) => element("div", {}, ...rows.flatMap(equation)))),
  );
}

export async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
  } catch {
    prompt("Copy this:", text); // a page served without HTTPS has no clipboard
  }
}

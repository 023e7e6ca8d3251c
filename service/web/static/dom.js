// Builds elements. Strings only ever become text nodes, so users' text stays text.

export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const labelled = (text, control) => h("label", null, text, control);
export const button = (text, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, text);
export const badge = (kind, text = kind) => h(`span.badge.${kind}`, null, text);
export const card = (title, ...children) => h("section.card", { "aria-label": title }, h("h3", null, title), children);
export const code = (text) => h("pre", { tabIndex: 0 }, text);
export const alertBox = () => h("div.notice.error", { role: "alert" });

export function select(options, onchange, value) {
  const element = h("select", { onchange }, options.map((option) => h("option", { value: option }, option)));
  element.value = value ?? options[0];
  return element;
}

/** The keyboard can scroll it. Fill it with `table`, which leaves the focus where it is. */
export const scroller = (label) => h("div.scroll", { tabIndex: 0, role: "region", "aria-label": label });

export function table(headings, rows, words = []) {
  const cell = (tag, content, column) => h(words.includes(column) ? `${tag}.words` : tag, { "data-heading": headings[column] }, content);
  const head = h("tr", null, headings.map((heading, column) => cell("th", heading, column)));
  const body = rows.map((row) => h("tr", null, row.map((content, column) => cell("td", content, column))));
  return h("table", null, h("thead", null, head), h("tbody", null, body));
}

export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Wraps an event handler, so that its error shows in `box`. */
export function reporting(box, handler) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    fill(box);
    try {
      await handler(event);
    } catch (error) {
      if (error.name !== "AbortError") fill(box, error.message);
    }
  };
}

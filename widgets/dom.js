// What every widget shares. The kernel puts this file in front of the widget's own.

const PATIENCE_MS = 2000;
const SLOW = "The kernel has not answered yet. It may be busy with a cell, or gone.";
/** Attributes that the reader sets, which an update must leave alone. */
const READERS = new Set(["open", "aria-busy", "data-shown"]);

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

/** Make `old` look like `fresh` in place, which keeps focus, scrolling and typed text. */
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (READERS.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-slot")) morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const alike = (a, b) =>
    a.nodeName === b.nodeName && ["do", "key"].every((name) => a.dataset?.[name] === b.dataset?.[name]);
  const rest = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const at = (child.dataset ? rest : rest.slice(0, 1)).findIndex((node) => alike(node, child));
    if (at < 0) {
      old.insertBefore(child, rest[0] ?? null);
      continue;
    }
    for (const passed of rest.splice(0, at)) passed.remove();
    morph(rest.shift(), child);
  }
  for (const left of rest) left.remove();
}

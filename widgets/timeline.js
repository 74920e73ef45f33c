// The kernel renders a run as keyed parts of HTML. This module places them and reports clicks.

const MAX_ZOOM = 64;
const SHOWN = "squadlab-run-shown";

/** One display of the run. */
class View {
  constructor(link) {
    this.link = link;
    this.root = parse(`<div class="sl mathjax_ignore" data-lm-suppress-shortcuts="true" tabindex="-1" style="outline: 0"></div>`);
    this.notice = parse(`<p class="sl-callout sl-notice" role="alert"></p>`);
    this.root.addEventListener("click", (event) => this.clicked(event));
    this.root.addEventListener("submit", (event) => this.submitted(event));
    this.root.addEventListener("keydown", (event) => this.pressed(event));
    this.clear();
    this.place(link.parts.values());
  }

  clear() {
    this.root.replaceChildren();
    this.root.style.removeProperty("--zoom");
    this.placed = new Map([[null, { slot: this.root }]]);
    this.zoom = 1;
  }

  place(parts) {
    const focused = this.root.contains(document.activeElement) && document.activeElement;
    const entries = this.root.querySelector(".sl-panel[data-shown] .sl-entries");
    const atEnd = entries && entries.scrollHeight - entries.scrollTop < entries.clientHeight + 8;
    for (const [key, parent, html] of parts) {
      const home = this.placed.get(parent)?.slot;
      let part = this.placed.get(key);
      if (!home) continue;
      if (!part) {
        const element = parse(html);
        part = { element, slot: element.querySelector("[data-slot]") ?? element };
        this.placed.set(key, part);
      } else if (part.html !== html) {
        morph(part.element, parse(html));
      }
      part.html = html;
      if (part.element.parentNode !== home) home.append(part.element);
    }
    if (atEnd) entries.scrollTop = entries.scrollHeight;
    if (focused && !focused.checkVisibility()) this.root.focus({ preventScroll: true });
    this.grow();
  }

  grow() {
    const now = this.link.now().toFixed(3);
    for (const bar of this.root.querySelectorAll(".sl-growing")) bar.style.setProperty("--e", now);
  }

  clicked({ target }) {
    const control = target.closest("button[data-do], [data-open], [data-zoom]");
    if (!control) return;
    if ("open" in control.dataset) this.read(control);
    else if ("zoom" in control.dataset) this.zoomBy(Number(control.dataset.zoom));
    else this.ask(control, { ...control.dataset });
  }

  async submitted(event) {
    event.preventDefault();
    const form = event.target;
    const typed = () => Object.fromEntries(new FormData(form));
    const fields = typed();
    const done = await this.ask(form, { ...form.dataset, ...fields });
    if (done && typed().text === fields.text) form.reset();
  }

  pressed(event) {
    const sends = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (sends && event.target.matches("textarea")) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
  }

  /** Have the kernel do something, and say beside the control how that went. */
  async ask(control, message) {
    if (control.ariaBusy) return false;
    const beside = control.closest(".sl-run > *");
    control.ariaBusy = "true";
    const timer = setTimeout(() => this.tell({ notice: SLOW }, beside), PATIENCE_MS);
    const reply = await this.link.request(message);
    clearTimeout(timer);
    control.ariaBusy = null;
    this.tell(reply, beside);
    return !reply.problem;
  }

  tell({ problem, notice }, beside) {
    this.notice.textContent = problem ?? notice;
    this.notice.classList.toggle("sl-bad", Boolean(problem));
    if (!problem && !notice) this.notice.remove();
    else (this.root.contains(beside) ? beside : this.root.querySelector(".sl-head")).after(this.notice);
  }

  async read(control) {
    const about = control.dataset.open;
    const asked = this.ask(control, { do: "read", about });
    if (about && !(await asked)) return;
    for (const shown of this.root.querySelectorAll("[data-shown]")) delete shown.dataset.shown;
    const panel = this.placed.get(`transcript:${about}`);
    if (!panel) return this.opener?.focus();
    this.opener = control;
    panel.element.dataset.shown = "";
    // A reply, or a check's output, enters the transcript when its bar ends.
    const at = parseFloat(control.style.getPropertyValue(control.matches(".sl-call, .sl-check") ? "--e" : "--s"));
    const entry = [...panel.slot.children].find((one) => Number(one.dataset.at) >= at);
    if (entry && !control.matches(".sl-band")) Object.assign(entry, { open: true }).dataset.shown = "";
    panel.slot.scrollTop = entry ? entry.offsetTop - 10 : panel.slot.scrollHeight;
    panel.element.scrollIntoView({ block: "nearest" });
    panel.slot.focus({ preventScroll: true });
  }

  zoomBy(factor) {
    const scroller = this.root.querySelector(".sl-scroller");
    const half = (scroller.clientWidth - scroller.querySelector(".sl-who").offsetWidth) / 2;
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MAX_ZOOM);
    const middle = ((scroller.scrollLeft + half) * zoom) / this.zoom;
    this.root.style.setProperty("--zoom", (this.zoom = zoom));
    scroller.scrollLeft = middle - half;
    this.link.request({ do: "zoom", zoom });
  }
}

/** What the kernel has said of the run, for all of its views. */
class Link {
  parts = new Map();
  views = new Set();
  waiting = new Map();

  constructor(model) {
    this.model = model;
    this.takeWhole(model.get("picture"));
    model.on("change:picture", () => this.takeWhole(model.get("picture")));
    model.on("msg:custom", (message) => this.receive(message));
  }

  takeWhole(picture) {
    if (picture.run !== this.run) {
      this.parts.clear();
      for (const view of this.views) view.clear();
    }
    this.run = picture.run;
    this.version = picture.version;
    this.take(picture);
  }

  take({ parts, now }) {
    const heard = performance.now();
    // The kernel speaks every second, so bars stop growing soon after it dies.
    this.now = () => now + Math.min(performance.now() - heard, PATIENCE_MS) / 1000;
    for (const part of parts) this.parts.set(part[0], part);
    for (const view of this.views) view.place(parts);
  }

  receive(message) {
    if (message.parts) {
      if (message.version === this.version + 1) this.version++;
      else if (!this.waiting.size) this.greet();
      this.take(message);
    } else if (message.reply) {
      this.waiting.get(message.reply)?.(message);
      this.waiting.delete(message.reply);
    } else {
      for (const view of this.views) view.tell(message);
    }
  }

  request(message) {
    const id = Math.random().toString(36);
    this.model.send({ ...message, id });
    return new Promise((resolve) => this.waiting.set(id, resolve));
  }

  /** The kernel answers with the whole view, if this page has missed any of it. */
  greet() {
    return this.request({ do: "greet", version: this.version });
  }

  showIn(host, view) {
    this.views.add(view);
    host.append(view.root);
  }
}

/**
 * An ended run's output is static HTML, so that the saved notebook needs no kernel.
 * Once the kernel has answered, a working view takes the place of that HTML.
 */
function takeOverStaticOutputs(link, signal) {
  const takeOver = () => {
    const selector = `squadlab-run[data-timeline="${link.model.get("name")}"] > .sl`;
    for (const still of document.querySelectorAll(selector)) {
      const views = [...link.views];
      if (views.some(({ root }) => root === still)) continue;
      // A view that has lost its place is used again, with all that the reader did in it.
      link.showIn(still.parentNode, views.find(({ root }) => !root.isConnected) ?? new View(link));
      still.remove();
    }
  };
  document.addEventListener(SHOWN, () => requestAnimationFrame(takeOver), { signal });
  takeOver();
}

if (!customElements.get("squadlab-run")) {
  class StaticOutput extends HTMLElement {
    connectedCallback() {
      document.dispatchEvent(new Event(SHOWN));
    }
  }
  customElements.define("squadlab-run", StaticOutput);
}

export default () => {
  let link;
  return {
    initialize({ model }) {
      link = new Link(model);
      const closed = new AbortController();
      const timer = setInterval(() => {
        for (const view of link.views) if (view.root.querySelector(":scope > .sl-live")) view.grow();
      }, 100);
      link.greet().then(() => takeOverStaticOutputs(link, closed.signal));
      return () => {
        closed.abort();
        clearInterval(timer);
      };
    },
    render({ el }) {
      link.showIn(el, new View(link));
    },
  };
};

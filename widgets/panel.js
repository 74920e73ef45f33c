// The kernel renders a screen as HTML and holds all that is typed. This module shows it and reports.

const POLL_MS = 2000;
const ARROWS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };
const REFERENCES = ["id", "for", "list", "aria-describedby", "aria-labelledby"];
const SHAKE = { translate: ["0", "-6px", "6px", "-4px", "4px", "0"] };

const identity = ({ dataset }) => `${dataset.do} ${dataset.about}`;

class Desk {
  name = `sl${Math.random().toString(36).slice(2)}`;
  sent = 0;
  /** The last request of this view that the kernel has yet to answer. */
  awaited = null;
  guests = new Map();
  /** The control last clicked on each screen, which gets the focus back after a dialog. */
  openers = new Map();

  constructor(model, host) {
    Object.assign(this, { model, host });
    this.root = parse(`<div class="sl sl-desk mathjax_ignore" data-lm-suppress-shortcuts="true"></div>`);
    this.stage = this.root.appendChild(document.createElement("div"));
    this.slow = parse(`<p class="sl-callout sl-warn sl-notice" role="alert">${SLOW}</p>`);
    const handlers = { click: this.clicked, input: this.typed, keydown: this.pressed, pointerdown: this.touched };
    for (const [type, handler] of Object.entries(handlers)) {
      this.root.addEventListener(type, (event) => {
        if (!event.target.closest("[data-widget]")) handler.call(this, event);
      });
    }
    this.draw();
  }

  draw() {
    const { html, screen, focus, seen } = this.model.get("page");
    const mine = seen.startsWith(this.name);
    const hadFocus = this.root.contains(document.activeElement);
    const fresh = parse(`<div>${html}</div>`);
    for (const name of REFERENCES) {
      for (const one of fresh.querySelectorAll(`[${name}]`)) one.setAttribute(name, this.name + one.getAttribute(name));
    }
    morph(this.stage, fresh);
    const opener = screen === this.screen ? null : this.openers.get(screen);
    this.screen = screen;
    if (seen === this.awaited) this.settle();
    if (!this.awaited) this.fill();
    this.seat();
    if (mine && (hadFocus || document.activeElement === document.body)) this.point(focus, hadFocus, opener);
  }

  settle() {
    this.awaited = null;
    clearTimeout(this.timer);
    this.slow.remove();
    for (const busy of this.own("[aria-busy]")) busy.ariaBusy = null;
  }

  own(selector) {
    return [...this.root.querySelectorAll(selector)].filter((one) => !one.closest("[data-widget] *"));
  }

  /** Only once the kernel has heard every keystroke may its text replace the reader's. */
  fill() {
    for (const field of this.own("[data-field]")) {
      if (field.type === "checkbox") field.checked = field.defaultChecked;
      else if (field.options) field.value = field.querySelector("[selected]")?.value;
      else if (field.value !== field.defaultValue) field.value = field.defaultValue;
    }
  }

  /** Show the widgets, such as a timeline, that the screen has made room for. */
  async seat() {
    for (const [el, visit] of this.guests) {
      if (this.root.contains(el)) continue;
      visit.abort();
      this.guests.delete(el);
    }
    for (const el of this.own("[data-widget]").filter((one) => !this.guests.has(one))) {
      const visit = new AbortController();
      this.guests.set(el, visit);
      await (await this.host.getWidget(el.dataset.widget)).render({ el, signal: visit.signal });
    }
  }

  point(key, hadFocus, opener) {
    const find = (wanted) => this.own("[data-key]").find((one) => one.dataset.key === wanted);
    const active = document.activeElement;
    if (key === "shake" && !matchMedia("(prefers-reduced-motion)").matches) {
      this.root.querySelector(".sl-pane").animate(SHAKE, 300);
    }
    const lost = hadFocus && (!this.root.contains(active) || active.disabled);
    const back = this.own("button:enabled").find((one) => identity(one) === opener);
    (find(key) ?? (lost ? (back ?? find("title") ?? this.own("[aria-selected=true]")[0]) : null))?.focus();
  }

  send(message) {
    this.awaited = `${this.name}.${++this.sent}`;
    this.model.send({ ...message, id: this.awaited, screen: this.screen });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.root.append(this.slow), PATIENCE_MS);
  }

  poll() {
    if (this.awaited || !this.root.isConnected || !this.own("[data-poll]").length) return;
    this.send({ do: "poll" });
    clearTimeout(this.timer); // The reader asked for nothing, so a busy kernel is no news.
  }

  touched({ target }) {
    this.pressedOn = target;
  }

  clicked({ target }) {
    const control = target.closest("button");
    // A selection that is dragged out of the dialog also ends in a click on the backdrop.
    if (target.matches(".sl-backdrop") && target === this.pressedOn) this.send({ do: "dismiss" });
    else if (control?.matches("[data-copy]")) this.copy(control);
    else if (control && !control.ariaBusy) {
      control.ariaBusy = "true";
      this.openers.set(this.screen, identity(control));
      this.send({ do: control.dataset.do, about: control.dataset.about });
    }
  }

  async copy(button) {
    const code = button.nextElementSibling;
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  }

  typed({ target }) {
    const text = target.type === "checkbox" ? (target.checked ? "on" : "") : target.value;
    this.send({ field: target.dataset.field, text });
  }

  pressed(event) {
    const { key, target } = event;
    const group = target.closest("[data-arrows]");
    const typing = target.matches("input") && key !== "ArrowDown";
    if (event.isComposing) return;
    if (key === "Escape" && this.own(".sl-backdrop, .sl-menu").length) this.send({ do: "dismiss" });
    else if (key === "Enter" && target.dataset.enter) this.send({ do: target.dataset.enter });
    else if (key in ARROWS && group && !typing) {
      const stops = [...group.querySelectorAll("input, button")];
      stops.at((stops.indexOf(target) + ARROWS[key]) % stops.length).focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

export default {
  render({ model, el, host }) {
    const desk = new Desk(model, host);
    const draw = () => desk.draw();
    const timer = setInterval(() => desk.poll(), POLL_MS);
    model.on("change:page", draw);
    el.append(desk.root);
    return () => {
      clearInterval(timer);
      model.off("change:page", draw);
    };
  },
};

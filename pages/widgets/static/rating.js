function button(current, onclick, ...parts) {
  const element = Object.assign(document.createElement("button"), { onclick });
  element.setAttribute("aria-current", current);
  for (const [tag, text] of parts) element.append(Object.assign(document.createElement(tag), { textContent: text }));
  return element;
}

// Keys show at once, and are sent again until the server confirms them, so a quick hand loses none.
class Panel {
  constructor(root) {
    this.root = root;
    this.unconfirmed = [];
    this.count = Date.now();
    root.querySelector(".undo").onclick = () => this.undo();
    document.activeElement?.blur();
  }

  show(data, send) {
    const arrived = this.data?.task !== data.task;
    Object.assign(this, { data, send });
    this.unconfirmed = this.unconfirmed.filter((step) => step.number > data.confirmed);
    if (arrived) document.activeElement?.blur();
    if (arrived || (!this.unconfirmed.length && this.waiting)) {
      this.waiting = false;
      this.active = Math.max(0, data.scales.findIndex((scale) => scale.given === null));
    }
    this.draw();
  }

  given(scale) {
    const pending = this.unconfirmed.findLast((step) => step.image === this.data.image && step.scale === scale.name);
    return pending?.rank ?? scale.given;
  }

  push(step) {
    this.unconfirmed.push({ ...step, number: ++this.count });
    this.send("steps", [...this.unconfirmed]);
    this.draw();
  }

  rate(rank) {
    if (this.waiting) return; // the next image has not been seen yet
    const { scales, image } = this.data;
    const scale = scales[this.active];
    const skipped = scales.findIndex((other) => other !== scale && this.given(other) === null);
    const next = this.active + 1 < scales.length ? this.active + 1 : skipped;
    this.waiting = next < 0;
    if (!this.waiting) this.active = next;
    this.push({ image, scale: scale.name, rank, last: this.waiting });
  }

  undo() {
    this.waiting = true;
    this.push({ undo: true });
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.composedPath()[0].matches?.("input:not([type=range], [type=checkbox]), textarea")) return;
    const rank = this.data.scales[this.active].keys.indexOf(event.key);
    const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (rank >= 0) this.rate(rank);
    else if (["u", "U", "Backspace"].includes(event.key)) this.undo();
    else if (move) this.focus(Math.min(Math.max(this.active + move, 0), this.data.scales.length - 1));
    else return;
    event.preventDefault();
  }

  focus(index) {
    this.active = index;
    this.draw();
  }

  draw() {
    const { scales } = this.data;
    this.root.dataset.saved = !this.unconfirmed.length;
    this.root.querySelector(".scales").replaceChildren(...scales.map((scale, index) =>
      button(index === this.active, () => this.focus(index), ["span", scale.title], ["small", scale.others], ["kbd", scale.levels[this.given(scale)] ?? "–"])));
    const scale = scales[this.active];
    this.root.querySelector(".levels").replaceChildren(...scale.words.map((words, rank) =>
      button(rank === this.given(scale), () => this.rate(rank), ["kbd", scale.keys[rank]], ["span", words])).reverse());
  }
}

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".rating");
  root.panel ??= new Panel(root);
  root.panel.show(data, setStateValue);
  root.listener ??= (event) => root.isConnected && root.panel.key(event);
  window.addEventListener("keydown", root.listener);
  return () => window.removeEventListener("keydown", root.listener);
}

// Shows the page that Python draws, and sends back what the user does. It keeps no state of its own.

const FIELDS = "input, select";
const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const typing = new WeakSet(); // fields whose text or position has not been sent yet

// Make `old` look like `fresh` in place, so that focus, scrolling and a dragged slider survive.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.dataset.action !== fresh.dataset.action) typing.delete(old);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const value = fresh.value;
  morphChildren(old, fresh);
  if (old.matches(FIELDS) && !typing.has(old) && old.value !== value) old.value = value;
}

function morphChildren(old, fresh) {
  const kind = (node) => node.nodeName + (node.dataset?.key ?? "");
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const place = spare.findIndex((each) => kind(each) === kind(child));
    if (place < 0) return child;
    const [match] = spare.splice(place, 1);
    morph(match, child);
    return match;
  });
  for (const node of spare) node.remove();
  // Moving an element takes its focus away, so the rest are arranged around the one that has it.
  let next = null;
  for (const node of wanted.reverse()) {
    const placed = node.parentNode === old && node.nextSibling === next;
    if (!placed && !(node.parentNode === old && node.contains(document.activeElement))) old.insertBefore(node, next);
    next = node;
  }
}

// A long list is one stop for the Tab key, and the arrow keys move within it.
const members = (group) => [...group.querySelectorAll("[data-action]")];
function oneTabStop(group) {
  const all = members(group);
  const chosen = (each) => each.matches("[aria-pressed=true], [aria-selected=true]");
  const stop = all.find((each) => each === document.activeElement) ?? all.find(chosen) ?? all[0];
  for (const each of all) each.setAttribute("tabindex", each === stop ? 0 : -1);
}

// `model` is a widget's, or the app's stand-in for one.
function render({ model, el }) {
  const page = document.createElement("div");
  const failure = Object.assign(document.createElement("p"), { className: "gpx-problem", role: "alert" });
  el.classList.add("gpx", "gpx-explorer", "tex2jax_ignore");
  el.dataset.lmSuppressShortcuts = "true"; // keys pressed here are not JupyterLab's commands
  el.append(failure, page);
  const waiting = new Set();

  function draw() {
    if (waiting.size) return; // a page from before the latest action would undo it on screen
    const fresh = document.createElement("template");
    fresh.innerHTML = model.get("html");
    const focused = page.contains(document.activeElement) ? document.activeElement : null;
    const section = focused?.closest("section");
    morphChildren(page, fresh.content);
    if (focused && !focused.isConnected) section?.focus({ preventScroll: true });
    page.querySelectorAll("[data-arrows]").forEach(oneTabStop);
    mark();
  }

  function mark() {
    el.setAttribute("aria-busy", waiting.size > 0);
    const sentences = [...page.querySelectorAll("[data-sentence] input")];
    for (const menu of page.querySelectorAll("[data-confirm]"))
      menu.parentNode.toggleAttribute("data-unconfirmed", typing.has(menu));
    el.toggleAttribute("data-unsent", sentences.some((field) => typing.has(field)));
  }

  function send(action) {
    const id = Math.random();
    waiting.add(id);
    failure.textContent = "";
    model.send({ id, action });
    mark();
  }

  // A field adds its value to its action, and a group of fields adds all of theirs.
  function sendFields(field) {
    const owner = field.closest("[data-action]");
    const fields = owner === field ? [field] : [...owner.querySelectorAll(FIELDS)];
    for (const each of fields) typing.delete(each);
    send([...JSON.parse(owner.dataset.action), ...fields.map((each) => each.value)]);
  }

  el.addEventListener("input", ({ target }) => {
    typing.add(target);
    mark();
  });
  // Keys change a closed menu at every step. Where that matters, it waits as a text box does.
  let browsing = false;
  for (const name of ["keyup", "pointerdown"]) el.addEventListener(name, () => (browsing = false));
  el.addEventListener("change", ({ target }) => typing.has(target) && !browsing && sendFields(target));
  el.addEventListener("focusout", ({ target }) => {
    browsing = false;
    if (typing.has(target)) sendFields(target);
  });
  let clicked;
  el.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-action], [role=button]");
    if (event.detail < 2) clicked = button?.dataset.action;
    // A quick further click counts only on the same control, not on whatever the first brought up.
    if (button && button.dataset.action === clicked) send(JSON.parse(clicked));
  });
  el.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const group = target.closest("[data-arrows]");
    browsing = target.matches("[data-confirm]") && !event.altKey && ![" ", "Enter"].includes(key);
    if (key === "Enter" && (target.matches("input[type=text]") || typing.has(target))) {
      if (!event.isComposing) sendFields(target);
    } else if (key === "Escape" && typing.delete(target)) {
      draw();
    } else if (["Enter", " "].includes(key) && target.matches("button, [role=button]")) {
      if (!event.repeat) send(JSON.parse(target.dataset.action));
    } else if (group && key in ARROWS) {
      const all = members(group);
      all.at((all.indexOf(target) + ARROWS[key]) % all.length).focus();
      oneTabStop(group);
    } else return;
    event.preventDefault();
    event.stopPropagation();
  });

  model.on("change:html", draw);
  model.on("msg:custom", (answer) => {
    if (answer.reconnected && waiting.size) {
      waiting.clear(); // their answers went with the connection
      failure.textContent = "The connection dropped during your last step. Check that it took effect.";
    } else if (!waiting.delete(answer.answered)) return;
    failure.textContent = answer.failure ?? failure.textContent;
    draw();
  });
  // The label file may have been edited in another window meanwhile.
  const refresh = () => el.isConnected && page.querySelector("section") && send(["refresh"]);
  window.addEventListener("focus", refresh);
  draw();
  return () => window.removeEventListener("focus", refresh);
}

export default { render };

// Small helpers. Text only ever enters the page as text nodes.

/** @param {string} id */
function byId(id) {
  return typedById(id, HTMLElement);
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function typedById(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * A bar, filled to `share` from 0 to 1. Anything above 0 shows.
 * @param {number} share
 * @param {string} kind
 */
function meter(share, kind) {
  const fill = make("i", kind);
  fill.style.width = share > 0 ? `max(2px, ${100 * share}%)` : "0";
  return make("span", "meter", fill);
}

/**
 * @param {string} text
 * @param {boolean} isNotable
 */
function tag(text, isNotable) {
  return make("span", isNotable ? "tag worthwhile" : "tag", text);
}

/** @param {string[]} faults of memory accesses */
function faultTags(faults) {
  return faults.map((fault) => tag(fault, true));
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** @param {number[]} values */
function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), 1);
}

/**
 * The theme's colour of this name.
 * @param {string} name
 */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Clears a canvas and gives it this height, to be drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  return context;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions by key
 */
function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** @param {string} name */
function head(name) {
  return make("th", "", name);
}

/** @param {string} name */
function numberHead(name) {
  return make("th", "number", name);
}

/** @param {string} figure */
function numberCell(figure) {
  return make("td", "number", figure);
}

/**
 * Each figure carries its column's name, which a narrow screen shows in place of the head.
 * @param {HTMLElement} table
 * @param {HTMLElement[]} heads
 * @param {HTMLElement[]} rows
 */
function fillTable(table, heads, rows) {
  for (const { children } of rows) {
    heads.forEach((head, column) => children[column].setAttribute("data-name", head.textContent));
  }
  table.replaceChildren(make("thead", "", make("tr", "", ...heads)), make("tbody", "", ...rows));
}

/**
 * @param {string} kind `fault` or `warning`
 * @param {string} label
 * @param {string} message
 */
function notice(kind, label, message) {
  return make("pre", `card ${kind}`, make("strong", "", `${label}: `), message);
}

/**
 * Whether a click only ended a drag over text.
 * @param {MouseEvent} event
 */
function isSelecting({ detail, target }) {
  const selection = getSelection();
  const isInside = target instanceof Node && selection?.containsNode(target, true);
  return detail > 0 && selection?.isCollapsed === false && isInside === true;
}

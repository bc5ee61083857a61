// List boxes of any length, which draw only the rows in sight.

const SPARE_ROWS = 10;
/** A row that was chosen from elsewhere is shown with so many on either side. */
const CONTEXT_ROWS = 3;
const CODE_ROW_HEIGHT = 20;

/** Choosing and scrolling. A subclass draws. */
class ListBox {
  /**
   * @param {string} id
   * @param {number} rowHeight
   * @param {(index: number, isFinal: boolean) => void} onChoice final unless an arrow key passes by
   */
  constructor(id, rowHeight, onChoice) {
    this.box = byId(id);
    this.rows = make("div", "");
    this.rowHeight = rowHeight;
    this.onChoice = onChoice;
    this.length = 0;
    this.chosen = -1;

    this.box.classList.add("list");
    this.box.role = "listbox";
    this.box.tabIndex = 0;
    this.box.append(this.rows);
    this.box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.box);
    this.rows.addEventListener("click", (event) => {
      const row = Math.floor((event.clientY - this.rows.getBoundingClientRect().top) / rowHeight);
      if (!isSelecting(event)) this.choose(row, true);
    });
    const page = () => Math.floor(this.box.clientHeight / rowHeight);
    const from = () => (this.chosen < 0 ? this.firstInSight() - 1 : this.chosen);
    onKeys(this.box, {
      ArrowDown: () => this.choose(from() + 1),
      ArrowUp: () => this.choose(from() - 1),
      PageDown: () => this.choose(from() + page()),
      PageUp: () => this.choose(from() - page()),
      Home: () => this.choose(0),
      End: () => this.choose(this.length - 1),
      Enter: () => this.choose(this.chosen, true),
    });
  }

  /** @param {number} length */
  reset(length) {
    this.length = length;
    this.chosen = -1;
    this.rows.style.height = `${length * this.rowHeight}px`;
    this.draw();
  }

  /** @param {number} index */
  choose(index, isFinal = false) {
    if (this.length === 0) return;
    this.mark(clamp(index, 0, this.length - 1), "nearest");
    this.onChoice(this.chosen, isFinal);
  }

  /**
   * Makes a row the chosen one, or none with -1, and brings it into sight.
   * @param {number} index
   * @param {"nearest" | "centre"} where
   */
  mark(index, where = "centre") {
    const isNew = index !== this.chosen;
    this.chosen = index;
    const [top, height] = [index * this.rowHeight, this.box.clientHeight];
    const margin =
      where === "centre" && isNew ? Math.min(CONTEXT_ROWS * this.rowHeight, height / 3) : 0;
    const nearest = clamp(this.box.scrollTop, top + this.rowHeight - height + margin, top - margin);
    if (index >= 0 && nearest !== this.box.scrollTop) {
      this.box.scrollTop = where === "nearest" ? nearest : top - height / 2;
    }
    this.draw();
  }

  firstInSight() {
    return Math.floor(this.box.scrollTop / this.rowHeight);
  }

  /** The rows in sight, and a few on either side. */
  near() {
    const inSight = Math.ceil(this.box.clientHeight / this.rowHeight);
    const first = Math.max(0, this.firstInSight() - SPARE_ROWS);
    const end = Math.min(this.length, this.firstInSight() + inSight + SPARE_ROWS);
    return Array.from({ length: end - first }, (_, at) => first + at);
  }

  /**
   * @param {HTMLElement} row
   * @param {number} index
   */
  adopt(row, index) {
    row.id = `${this.box.id}-${index}`;
    row.role = "option";
    row.ariaSelected = String(index === this.chosen);
    row.ariaPosInSet = String(index + 1);
    row.ariaSetSize = String(this.length);
  }

  draw() {
    const active = document.getElementById(`${this.box.id}-${this.chosen}`);
    if (active) this.box.setAttribute("aria-activedescendant", active.id);
    else this.box.removeAttribute("aria-activedescendant");
  }
}

/** Only the rows in sight exist. */
class List extends ListBox {
  /**
   * @param {string} id
   * @param {number} rowHeight
   * @param {(index: number) => HTMLElement} makeRow
   * @param {(index: number, isFinal: boolean) => void} onChoice
   */
  constructor(id, rowHeight, makeRow, onChoice) {
    super(id, rowHeight, onChoice);
    this.makeRow = makeRow;
  }

  draw() {
    const rows = this.near().map((index) => {
      const row = this.makeRow(index);
      row.classList.add("row");
      this.adopt(row, index);
      row.style.top = `${index * this.rowHeight}px`;
      row.style.height = `${this.rowHeight}px`;
      return row;
    });
    this.rows.replaceChildren(...rows);
    super.draw();
  }
}

/**
 * @typedef {object} Trimmings
 * @property {HTMLElement[]} gutter
 * @property {HTMLElement[]} tags
 * @property {boolean} isLinked
 * @property {boolean} isUnused
 * @property {number} heat from 0 to 1
 */

/**
 * Code. All of its text exists and is never redrawn, so that the browser can search, select and
 * copy it. The rows in sight get their figures, which a copy leaves out.
 */
class Listing extends ListBox {
  /**
   * @param {string} id
   * @param {((index: number) => Trimmings) | null} trim
   * @param {(index: number) => void} onChoice
   */
  constructor(id, trim, onChoice) {
    super(id, CODE_ROW_HEIGHT, onChoice);
    this.trim = trim;
    /** @type {HTMLElement[]} */
    this.lines = [];
    /** @type {unknown} what the text was made from */
    this.origin = null;
    this.box.classList.add("listing");
    this.box.addEventListener("keydown", (event) => {
      if (event.key !== "a" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      getSelection()?.selectAllChildren(this.rows);
    });
  }

  /**
   * @param {unknown} origin the text is made only when this changes
   * @param {() => string[]} texts
   */
  fill(origin, texts) {
    if (origin !== this.origin) {
      this.origin = origin;
      this.lines = texts().map((text) => make("div", "line", text || make("br", "")));
      this.rows.replaceChildren();
      for (const line of this.lines) this.rows.append(line);
      this.box.scrollTo(0, 0);
    }
    this.reset(this.lines.length);
  }

  draw() {
    this.rows.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
    for (const index of this.near()) {
      const line = this.lines[index];
      this.adopt(line, index);
      if (!this.trim) continue;
      const { gutter, tags, isLinked, isUnused, heat } = this.trim(index);
      for (const stale of line.querySelectorAll(".gutter, .tag")) stale.remove();
      line.prepend(make("span", "gutter", ...gutter));
      line.append(...tags);
      line.classList.toggle("linked", isLinked);
      line.classList.toggle("unused", isUnused);
      line.style.setProperty("--heat", `${heat}`);
    }
    super.draw();
  }
}

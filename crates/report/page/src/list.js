// A list box of any length: only the rows in sight exist.

const SPARE_ROWS = 10;
/** A row that was chosen from elsewhere is shown with so many on either side. */
const CONTEXT_ROWS = 3;

class List {
  /**
   * @param {string} id
   * @param {number} rowHeight
   * @param {(index: number) => HTMLElement} makeRow
   * @param {(index: number) => void} onChoice called when the user chooses a row
   */
  constructor(id, rowHeight, makeRow, onChoice) {
    this.box = byId(id);
    this.rows = make("div", "");
    this.rowHeight = rowHeight;
    this.makeRow = makeRow;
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
      this.choose(Math.floor((event.clientY - this.rows.getBoundingClientRect().top) / rowHeight));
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
  choose(index) {
    if (this.length === 0) return;
    this.mark(clamp(index, 0, this.length - 1), "nearest");
    this.onChoice(this.chosen);
  }

  /**
   * Makes a row the chosen one, or none with -1, and brings it into sight.
   * @param {number} index
   * @param {"nearest" | "centre"} where
   */
  mark(index, where = "centre") {
    this.chosen = index;
    const [top, height] = [index * this.rowHeight, this.box.clientHeight];
    const margin = where === "centre" ? Math.min(CONTEXT_ROWS * this.rowHeight, height / 3) : 0;
    const nearest = clamp(this.box.scrollTop, top + this.rowHeight - height + margin, top - margin);
    if (index >= 0 && nearest !== this.box.scrollTop) {
      this.box.scrollTop = where === "nearest" ? nearest : top - height / 2;
    }
    this.draw();
  }

  firstInSight() {
    return Math.floor(this.box.scrollTop / this.rowHeight);
  }

  draw() {
    const inSight = Math.ceil(this.box.clientHeight / this.rowHeight);
    const end = Math.min(this.length, this.firstInSight() + inSight + SPARE_ROWS);
    const rows = [];
    for (let index = Math.max(0, this.firstInSight() - SPARE_ROWS); index < end; index++) {
      const row = this.makeRow(index);
      row.classList.add("row");
      row.id = `${this.box.id}-${index}`;
      row.role = "option";
      row.ariaSelected = String(index === this.chosen);
      row.ariaPosInSet = String(index + 1);
      row.ariaSetSize = String(this.length);
      row.style.top = `${index * this.rowHeight}px`;
      row.style.height = `${this.rowHeight}px`;
      rows.push(row);
    }
    this.rows.replaceChildren(...rows);
    const active = rows.find((row) => row.ariaSelected === "true");
    if (active) this.box.setAttribute("aria-activedescendant", active.id);
    else this.box.removeAttribute("aria-activedescendant");
  }
}

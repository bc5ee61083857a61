// Keeps what is chosen in the URL's fragment, for links, reloading and Back.

/** @typedef {Record<string, string | number | null | undefined>} Choices */

class Address {
  /**
   * @param {() => Choices} read
   * @param {(choices: URLSearchParams) => void} restore
   */
  constructor(read, restore) {
    this.read = read;
    this.remembered = "";
    const follow = () => {
      restore(new URLSearchParams(location.hash.slice(1)));
      this.remembered = this.fragment();
    };
    follow();
    addEventListener("popstate", follow);
    // These come after the parts' own handlers. A key that is held down makes one step.
    for (const type of ["click", "change", "keyup"]) addEventListener(type, () => this.remember());
  }

  fragment() {
    const chosen = Object.entries(this.read()).filter(([, value]) => (value ?? null) !== null);
    return new URLSearchParams(chosen.map(([name, value]) => [name, `${value}`])).toString();
  }

  remember() {
    const fragment = this.fragment();
    if (fragment !== this.remembered) history.pushState(null, "", `#${fragment}`);
    this.remembered = fragment;
  }
}

/**
 * An index from a link, which may have been edited or cut.
 * @param {URLSearchParams} choices
 * @param {string} name
 * @param {number} length
 */
function indexIn(choices, name, length) {
  const index = Number.parseInt(choices.get(name) ?? "");
  return index >= 0 && index < length ? index : null;
}

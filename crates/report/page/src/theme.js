// Light or dark, as the system prefers until the user chooses.

/** @param {() => void} onChange */
function offerThemes(onChange) {
  const { dataset } = document.documentElement;
  const apply = (/** @type {boolean} */ dark) => {
    dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light theme" : "Dark theme";
    onChange();
  };
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => apply(preference.matches));
  byId("theme").addEventListener("click", () => apply(dataset.theme !== "dark"));
  apply(preference.matches);
}

// The reader's units and theme, kept in this browser.

import { el, themeButton, unitsNamed } from "./shared.js";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

export function units() {
  return unitsNamed(localStorage.units);
}

export function settingButtons(onchange) {
  const unitsButton = el("button", { title: "Metric or imperial" }, units().speed);
  unitsButton.addEventListener("click", () => {
    localStorage.units = units().name === "metric" ? "imperial" : "metric";
    unitsButton.textContent = units().speed;
    onchange();
  });
  const theme = themeButton();
  theme.addEventListener("click", () => (localStorage.theme = root.dataset.theme));
  return [unitsButton, theme];
}

// The page around the screens: which one shows, the theme, and the link.

import { DEFAULTS, link, read, state, update, visit } from "./address.js";
import * as check from "./check.js";
import { byId, copy } from "./dom.js";
import * as explore from "./explore.js";
import { load } from "./python.js";
import { tell } from "./stepper.js";
import * as train from "./train.js";

const screens = { explore, train, check };
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (state.theme ? state.theme === "dark" : prefersDark.matches);

function showScreen() {
  for (const [name, screen] of Object.entries(screens)) {
    byId(name).hidden = name !== state.screen;
    byId(`to-${name}`).ariaCurrent = name === state.screen && "page";
    if (name === state.screen) screen.open();
    else screen.close?.();
  }
}

function showTheme() {
  document.documentElement.className = isDark() ? "dark" : "light";
  byId("theme").ariaPressed = isDark();
  tell("theme", { dark: isDark() });
}

function restore() {
  read();
  for (const screen of Object.values(screens)) screen.restore();
  showTheme();
  showScreen();
}

for (const screen of Object.keys(screens)) {
  byId(`to-${screen}`).onclick = () => {
    if (screen !== state.screen) visit({ screen });
    showScreen();
  };
}
byId("check-it").onclick = () => {
  visit({ screen: "check" });
  // Back returns to the class that this one replaces.
  (state.engine === DEFAULTS.engine ? update : visit)({ engine: state.code });
  check.restore();
  showScreen();
};
byId("theme").onclick = () => {
  update({ theme: isDark() ? "light" : "dark" });
  showTheme();
};
byId("share").onclick = ({ currentTarget }) => copy(link(), currentTarget);
prefersDark.onchange = showTheme;
addEventListener("popstate", restore);

load();
restore();

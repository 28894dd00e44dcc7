// Everything on the page is made here, and never from HTML, so a game's text stays text.

export const byId = (id) => document.getElementById(id);

/** Make an element. `name` is a tag with its classes, such as "button.cell.marked". */
export function make(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "onclick") element.onclick = value;
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value !== undefined && value !== false) element.setAttribute(key, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

let stakes = 0;

/** In a game that is played for its score, a chance of 1 stands for winning this much. */
export const setStakes = (usual) => (stakes = usual ?? 0);

const withinBounds = (chance) => Math.min(Math.max(chance, 0), 1);
export const percent = (share) => `${Math.round(100 * withinBounds(share))}%`;

/** Write a chance as a percentage, or as the score that it stands for. */
export function worth(chance) {
  const score = (chance - 0.5) * 2 * stakes;
  return stakes ? `${score > 0 ? "+" : ""}${score.toFixed(1)}` : percent(chance);
}

/** Make a chance into a badge, from red for none to green for a sure thing. */
export const badge = (chance) =>
  chance !== undefined && make("span.chance", { "--hue": 130 * withinBounds(chance) }, worth(chance));

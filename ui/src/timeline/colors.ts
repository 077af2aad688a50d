/** The canvas's colours: the theme's, read from the style sheet, and one for each name. */

const THEME_COLORS = ["surface", "raised", "line", "grid", "text", "muted", "accent", "marked", "ink"] as const;

/** Oranges are kept for communication and reds for late frames, so that both stand out. */
const HUES = [255, 175, 300, 140, 225, 330, 195, 350, 275, 160, 240, 315];
const [COMMUNICATION, COPY, LATE, QUIET] = [0, 1, 2, 3];
export const DIMMED = 4;
const [RUNNING, RUNNABLE, BLOCKED, ASLEEP] = [5, 6, 7, 8];
const SPECIAL_COUNT = 9;

export interface Colors extends Record<(typeof THEME_COLORS)[number], string> {
  font: string;
  slices: string[];
}

export function readColors(theme: string): Colors {
  const style = getComputedStyle(document.documentElement);
  const dark = theme === "dark";
  const shade = (lightness: number, chroma: number, hue: number) =>
    `oklch(${lightness - (dark ? 0.08 : 0)} ${chroma} ${hue})`;
  const special = [shade(0.8, 0.14, 62), shade(0.89, 0.13, 98), shade(0.72, 0.17, 25), shade(0.85, 0.015, 260)];
  const states = [
    shade(0.76, 0.15, 150),
    shade(0.8, 0.11, 245),
    shade(0.78, 0.14, 50),
    style.getPropertyValue("--grid"),
  ];
  const named = [...HUES.map((hue) => shade(0.79, 0.1, hue)), ...HUES.map((hue) => shade(0.86, 0.07, hue))];
  const entries = THEME_COLORS.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  return {
    ...Object.fromEntries(entries),
    font: style.getPropertyValue("--sans"),
    slices: [...special, style.getPropertyValue("--dimmed"), ...states, ...named],
  };
}

export function colorOfState(name: string): number {
  if (name.startsWith("Runn")) return name === "Running" ? RUNNING : RUNNABLE;
  return name.startsWith("Blocked") ? BLOCKED : ASLEEP;
}

/** Whether a colour is too near the background's for dark text. */
export const isFaint = (color: number) => color === DIMMED || color === ASLEEP;

/** A place in `Colors.slices`. Numbers in a name do not count, so that every step has the same colour. */
export function colorOf(name: string): number {
  if (/[nr]ccl/i.test(name)) return COMMUNICATION;
  if (/^\[?(CUDA )?mem(cpy|set)/i.test(name)) return COPY;
  if (name === "late frame") return LATE;
  if (name === "expected frame" || name === "invalid frame") return QUIET;
  let hash = 2166136261;
  for (const character of name.replace(/#?\d+$/, "")) hash = Math.imul(hash ^ character.charCodeAt(0), 16777619);
  return SPECIAL_COUNT + ((hash >>> 8) % (2 * HUES.length));
}

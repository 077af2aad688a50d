/** The view lives in the URL's fragment: #PAGE?NAME=VALUE&... Each page has its own names, and leaves the others. */

export const PAGES = ["overview", "timeline", "sql", "reports"] as const;
export type Page = (typeof PAGES)[number];
export type Changes = Record<string, string | number | undefined>;

/** Browsers limit how often the URL may change. */
const WRITE_DELAY_MS = 150;

let page: Page | undefined;
let values = new URLSearchParams();
let writing = 0;
const listeners = new Set<() => void>();

function read() {
  const fragment = location.hash.slice(1);
  const name = fragment.split("?")[0] ?? "";
  page = PAGES.find((known) => known === name);
  values = new URLSearchParams(fragment.slice(name.length));
}

function fragmentOf(name: Page | undefined, parameters: URLSearchParams) {
  const text = String(parameters).replaceAll("%2C", ",").replaceAll("%3A", ":");
  return `#${name ?? ""}${text && `?${text}`}`;
}

function changed(changes: Changes) {
  const result = new URLSearchParams(values);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === "") result.delete(name);
    else result.set(name, String(value));
  }
  return result;
}

function write() {
  clearTimeout(writing);
  history.replaceState(null, "", fragmentOf(page, values));
}

function announce() {
  for (const listener of [...listeners]) listener();
}

export const address = {
  page: () => page,
  get: (name: string) => values.get(name) ?? undefined,
  href: (name: Page, changes: Changes = {}) => fragmentOf(name, changed(changes)),

  /** Notes what a page is showing, without a step in the browser's history. */
  record(changes: Changes) {
    values = changed(changes);
    clearTimeout(writing);
    writing = window.setTimeout(write, WRITE_DELAY_MS);
  },

  /** Goes somewhere that Back returns from. */
  go(name: Page, changes: Changes = {}) {
    write();
    page = name;
    values = changed(changes);
    history.pushState(null, "", fragmentOf(page, values));
    announce();
  },

  /** Listens for `go`, Back, Forward and an edited URL, but not for `record`. */
  listen(listener: () => void) {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  },
};

/** The changes that make the timeline show a row of a table, or a span of time. */
const NOTHING_SHOWN = { from: undefined, to: undefined, y: undefined, select: undefined, area: undefined };
export const showRow = (table: string, id: number): Changes => ({ ...NOTHING_SHOWN, select: `${table}:${id}` });
export const showWait = (slice: number): Changes => ({ ...showRow("slice", slice), wait: 1 });
export const showMatch = (search: string): Changes => ({ ...NOTHING_SHOWN, search, find: 1 });
export const showTrack = (track: number): Changes => ({ ...NOTHING_SHOWN, reveal: track });

export function showSpan(start: number, duration: number): Changes {
  const margin = Math.ceil(duration / 5) || 1000;
  return {
    ...NOTHING_SHOWN,
    from: start - margin,
    to: start + duration + margin,
    area: `${start}:${start + duration}`,
  };
}

read();
window.addEventListener("popstate", () => {
  clearTimeout(writing);
  read();
  announce();
});

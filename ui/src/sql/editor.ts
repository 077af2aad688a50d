import { acceptCompletion, autocompletion, type CompletionContext, closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLite, sql } from "@codemirror/lang-sql";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { drawSelection, EditorView, keymap, lineNumbers, placeholder, tooltips } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Table } from "../common/api";

const FUNCTIONS =
  `avg count max min sum median percentile stddev stddev_pop busy_time arg demangle short_name format_dur
  format_bytes self_dur ancestors descendants slices_overlapping launched_by interval_union interval_gaps
  interval_intersection interval_difference`.split(/\s+/);

const colors = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], color: "var(--accent)" },
  { tag: tags.string, color: "var(--code-string)" },
  { tag: [tags.number, tags.null, tags.bool], color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "13px", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.55" },
  ".cm-content": { padding: "10px 0" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none", paddingLeft: "8px" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: "var(--selection)",
  },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--line)", borderRadius: "6px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--selection)", color: "var(--text)" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  ".cm-completionInfo": { fontFamily: "var(--sans)" },
});

const columnsOf = (table: Table) =>
  table.columns.map(({ name, type, unit, description }) => ({
    label: name,
    detail: unit || type.toLowerCase(),
    info: description,
    boost: 2,
  }));

/** CodeMirror offers columns only after "table."; this offers those of every table that the text names. */
function bareNames(tables: Table[]) {
  return (context: CompletionContext) => {
    const word = context.matchBefore(/[\w.]*/);
    if (!word || word.text.includes(".") || !(word.text || context.explicit)) return null;
    if (context.tokenBefore(["String", "LineComment", "BlockComment", "Number"])) return null;
    const words = new Set(context.state.doc.toString().toLowerCase().match(/\w+/g));
    const columns = tables.filter((table) => words.has(table.name.toLowerCase())).flatMap(columnsOf);
    const distinct = new Map(columns.map((column) => [column.label, column]));
    const functions = FUNCTIONS.map((label) => ({ label, detail: "function" }));
    return { from: word.from, options: [...distinct.values(), ...functions], validFor: /^\w*$/ };
  };
}

/** Chromium, left to type over a selection, copies its style into an attribute, against the content security policy. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput(event, view) {
    if (event.inputType !== "insertText" || !event.data || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(event.data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

/**
 * The editor lives in a shadow root. There CodeMirror uses constructed style sheets, where in the document it would
 * add a <style> element, which the content security policy forbids.
 */
export function createEditor(host: HTMLElement, text: string, tables: Table[], run: () => void): EditorView {
  const root = host.attachShadow({ mode: "open" });
  const schema = Object.fromEntries(
    tables.map((table) => [
      table.name,
      { self: { label: table.name, detail: "table", info: table.description, boost: 1 }, children: columnsOf(table) },
    ]),
  );
  const runKey = () => {
    run();
    return true;
  };
  return new EditorView({
    root,
    parent: root,
    doc: text,
    extensions: [
      keymap.of([
        { key: "Mod-Enter", run: runKey },
        { key: "Tab", run: acceptCompletion },
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      typeOverSelection,
      lineNumbers(),
      history(),
      drawSelection(),
      bracketMatching(),
      closeBrackets(),
      autocompletion({ icons: false }),
      tooltips({ position: "fixed" }),
      sql({ dialect: SQLite, schema, upperCaseKeywords: true }),
      SQLite.language.data.of({ autocomplete: bareNames(tables) }),
      syntaxHighlighting(colors),
      placeholder("SELECT * FROM slice"),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "SQL" }),
      theme,
    ],
  });
}

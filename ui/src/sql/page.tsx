import type { EditorView } from "@codemirror/view";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { address } from "../common/address";
import { ApiError, call, type Result, session, type Table, type Trace } from "../common/api";
import { formatCount } from "../common/format";
import { useAddress, useLoaded } from "../common/hooks";
import { PAGE_ROWS, ResultView, type Source } from "../common/result";
import { Failure, Spinner } from "../common/widgets";
import { createEditor } from "./editor";

const totalsOf = (
  table: string,
  name: string,
) => `SELECT ${name}, count(*) AS calls, sum(dur) AS total_dur, max(dur) AS max_dur
FROM ${table}
GROUP BY ${name}
ORDER BY total_dur DESC`;

const sourceOf = (body: string): Source => ({ route: "query", parameters: { session }, body });

function Schema({ tables, onPick }: { tables: Table[]; onPick: (table: Table) => void }) {
  const [filter, setFilter] = useState("");
  const matches = (name: string) => name.toLowerCase().includes(filter.toLowerCase());
  const shown = tables.filter((table) => matches(table.name) || table.columns.some((column) => matches(column.name)));
  const sections = [
    ["Tables", shown.filter((table) => table.rows)],
    ["Views", shown.filter((table) => table.rows === null).sort((a, b) => a.name.localeCompare(b.name))],
    ["Empty in this trace", shown.filter((table) => table.rows === 0)],
  ] as const;
  return (
    <aside class="sidebar" aria-label="Schema">
      <input
        type="search"
        placeholder="Filter tables and columns"
        aria-label="Filter tables and columns"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <div class="sidebar-list">
        {sections.map(([title, members]) => [
          members.length > 0 && <h3 key={title}>{title}</h3>,
          members.map((table) => (
            <details key={table.name}>
              <summary title={table.description}>
                <span class="clip">{table.name}</span>
                {Boolean(table.rows) && <span class="muted number">{formatCount(table.rows ?? 0)}</span>}
              </summary>
              <p class="muted">{table.description}</p>
              {table.columns.map((column) => (
                <div class="schema-column" key={column.name} title={column.description}>
                  <code class="clip">{column.name}</code>
                  <span class="muted">{column.unit || column.type.toLowerCase()}</span>
                </div>
              ))}
              <button type="button" class="button" onClick={() => onPick(table)}>
                Show its rows
              </button>
            </details>
          )),
        ])}
      </div>
    </aside>
  );
}

interface Run {
  sql: string;
  number: number;
  /** Where in the editor it began. */
  offset: number;
  cancelled?: boolean;
}

function Workbench({ trace, tables }: { trace: Trace; tables: Table[] }) {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView | undefined>(undefined);
  const hasKernels = tables.some((table) => table.name === "gpu_kernel" && table.rows);
  const example = hasKernels ? totalsOf("gpu_kernel", "short_name") : totalsOf("slice", "name");
  const [run, setRun] = useState<Run>({ sql: address.get("sql") ?? example, number: 0, offset: 0 });
  const recorded = useRef(address.get("sql"));
  const navigations = useAddress();

  /** Runs what is selected, or else everything. */
  const start = () => {
    const state = editor.current?.state;
    if (!state) return;
    const { from, to, empty } = state.selection.main;
    const sql = empty ? state.doc.toString() : state.sliceDoc(from, to);
    recorded.current = state.doc.toString();
    address.record({ sql: recorded.current });
    setRun((before) => ({ sql, number: before.number + 1, offset: empty ? 0 : from }));
  };
  const replace = (sql: string) => {
    const view = editor.current;
    view?.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: sql }, selection: { anchor: 0 } });
    start();
  };

  // The editor is made once, and keeps its own text.
  useLayoutEffect(() => {
    if (host.current) editor.current = createEditor(host.current, run.sql, tables, start);
    return () => editor.current?.destroy();
  }, []);

  // A link from elsewhere may bring other SQL.
  useLayoutEffect(() => {
    const sql = address.get("sql");
    if (sql && sql !== recorded.current) replace(sql);
  }, [navigations]);

  const { value, error, loading } = useLoaded(run, async (signal) => {
    if (run.cancelled) throw new ApiError("The query was cancelled.", "no_data");
    try {
      const result = await call<Result>("query", { session, limit: PAGE_ROWS }, signal, run.sql);
      return { result, number: run.number };
    } catch (failure) {
      if (failure instanceof ApiError && failure.offset !== undefined) pointAt(editor.current, run, failure.offset);
      throw failure;
    }
  });
  const statement = value?.result.statement ?? "";
  const source = /\breturning\b/i.test(statement) ? undefined : sourceOf(statement);

  return (
    <div class="split">
      <Schema tables={tables} onPick={(table) => replace(`SELECT * FROM ${table.name}`)} />
      <div class="pane">
        <div class="editor" ref={host} />
        <div class="toolbar">
          <button type="button" class="button primary" onClick={start}>
            Run
          </button>
          {loading ? (
            <button type="button" class="button late" onClick={() => setRun({ ...run, cancelled: true })}>
              Cancel
            </button>
          ) : (
            <span class="muted">
              <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the selection, or everything. Rows with a <code>slice_id</code> or a{" "}
              <code>ts</code> lead to the timeline.
            </span>
          )}
        </div>
        {loading && <Spinner />}
        {error && <Failure error={error} />}
        {value && !loading && (
          <ResultView
            key={value.number}
            result={value.result}
            source={source}
            select={source}
            name="query"
            origin={trace.start_ts}
            modeKey="plot"
          />
        )}
      </div>
    </div>
  );
}

/** Puts the cursor where an error is. The server counts bytes of UTF-8. */
function pointAt(view: EditorView | undefined, run: Run, byte: number) {
  const before = new TextDecoder().decode(new TextEncoder().encode(run.sql).subarray(0, byte));
  view?.dispatch({
    selection: { anchor: Math.min(run.offset + before.length, view.state.doc.length) },
    scrollIntoView: true,
  });
}

export function SqlPage({ trace }: { trace: Trace }) {
  const { value, error } = useLoaded("schema", (signal) => call<{ tables: Table[] }>("schema", {}, signal));
  if (error) return <Failure error={error} />;
  return value ? <Workbench trace={trace} tables={value.tables} /> : <Spinner />;
}

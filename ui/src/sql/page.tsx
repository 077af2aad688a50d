/** The editor and its result. Only Run may write: what a link or a reload brings runs only if it reads, and what Back
 * or Forward brings is just shown. */
import type { EditorView } from "@codemirror/view";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, type Filters, filtersAt, showSql } from "../common/address";
import { ApiError, call, type Result, session, type Table, type Trace } from "../common/api";
import { useAddress, useLoaded } from "../common/hooks";
import { tokensOf } from "../common/links";
import { PAGE_ROWS, ResultView } from "../common/result";
import { filterParameters, querySource } from "../common/source";
import { Failure, Spinner } from "../common/widgets";
import { displaceDraft, drafts, keepDrafts } from "./drafts";
import type * as Editor from "./editor";
import { Schema } from "./schema";
import { loadOwnTables, loadVocabulary, type Vocabulary } from "./vocabulary";

const WOULD_WRITE = 409;

function exampleFor(tables: Table[]) {
  const hasKernels = tables.some((table) => table.name === "gpu_kernel" && table.rows);
  const [table, name] = hasKernels ? ["gpu_kernel", "short_name"] : ["slice", "name"];
  return `SELECT ${name}, count(*) AS calls, sum(dur) AS total_dur, max(dur) AS max_dur
FROM ${table}
GROUP BY ${name}
ORDER BY total_dur DESC`;
}

interface Run {
  sql: string;
  filters: Filters;
  /** Where in the editor it began. */
  offset?: number;
  mayWrite?: boolean;
  /** Why it is not run. */
  held?: string;
}

interface Tools {
  vocabulary: Vocabulary;
  createEditor: typeof Editor.createEditor;
}

/** The editor is most of the page's code, so it comes only when it is needed. A browser asks for it only once. */
async function loadTools(signal: AbortSignal): Promise<Tools> {
  const vocabulary = await loadVocabulary(signal);
  const { createEditor } = await import("./editor").catch(() => {
    throw new ApiError("The editor did not arrive. Is `tracelith serve` still running? Then reload this page.");
  });
  return { vocabulary, createEditor };
}

const NOT_RUN = "This SQL has not been run.";

/** A write that is lost on its way may have happened, so it is not sent again. */
async function execute(run: Run, signal: AbortSignal): Promise<Result> {
  if (run.held) throw new ApiError(run.held, "no_data");
  const parameters = { ...filterParameters(run.filters), session, limit: PAGE_ROWS };
  try {
    return await call<Result>("query", { ...parameters, writes: run.mayWrite ? "allow" : "refuse" }, signal, run.sql);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status === WOULD_WRITE)
      throw new ApiError("This SQL writes, so it runs only when you press Run.", "no_data");
    throw error.kind === "lost" && run.mayWrite ? new ApiError(`${error.message} Run sends the SQL again.`) : error;
  }
}

/** Puts the cursor where an error is. The server counts bytes of UTF-8. */
function pointAt(view: EditorView | undefined, run: Run, byte: number) {
  const before = new TextDecoder().decode(new TextEncoder().encode(run.sql).subarray(0, byte));
  view?.dispatch({
    selection: { anchor: Math.min((run.offset ?? 0) + before.length, view.state.doc.length) },
    scrollIntoView: true,
  });
}

function firstRun(tables: Table[]): Run {
  const [sql, filters] = [address.get("sql"), filtersAt("sql_")];
  if (sql && sql !== drafts.base) displaceDraft();
  if (drafts.current !== undefined) return { sql: drafts.current, filters, held: NOT_RUN };
  return { sql: sql ?? exampleFor(tables), filters };
}

/** The editor, kept in step with the URL, and what it has been asked to run. */
function useEditor({ vocabulary, createEditor }: Tools, own: { current: Table[] }) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | undefined>(undefined);
  const [run, setRun] = useState(() => firstRun(vocabulary.tables));
  /** What the URL says while this page shows what it does. */
  const recorded = useRef({ sql: address.get("sql"), filters: run.filters });
  const text = () => view.current?.state.doc.toString() ?? "";
  const record = (sql: string | undefined, filters: Filters) => {
    recorded.current = { sql, filters };
    address.record(showSql(sql, filters));
    address.flush();
    keepDrafts({ base: sql, current: text() === sql ? undefined : text() });
  };
  /** Runs what is selected, or else everything. */
  const start = () => {
    const { from = 0, to = 0 } = view.current?.state.selection.main ?? {};
    const { filters } = recorded.current;
    record(text(), filters);
    setRun(
      from === to
        ? { sql: text(), filters, mayWrite: true }
        : { sql: text().slice(from, to), filters, mayWrite: true, offset: from },
    );
  };
  const open = (next: Run) => {
    if (next.sql !== text()) displaceDraft();
    view.current?.dispatch({ changes: { from: 0, to: text().length, insert: next.sql }, selection: { anchor: 0 } });
    record(next.held ? undefined : next.sql, next.filters);
    setRun(next);
  };
  /** What was cancelled leaves the URL, so that no reload starts it again. */
  const cancel = () => {
    record(undefined, run.filters);
    setRun({ ...run, held: "The query was cancelled." });
  };

  // The editor is made once, and keeps its own text.
  useLayoutEffect(() => {
    if (!host.current) return;
    keepDrafts({ base: recorded.current.sql });
    view.current = createEditor(host.current, {
      text: run.sql,
      vocabulary: () => ({ ...vocabulary, tables: [...vocabulary.tables, ...own.current] }),
      onRun: start,
      onChange: (typed) => keepDrafts({ current: typed === recorded.current.sql ? undefined : typed }),
    });
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const given = { sql: address.get("sql"), filters: filtersAt("sql_") };
    if (JSON.stringify(given) === JSON.stringify(recorded.current)) return;
    const keepsDraft = address.isReturn() && drafts.current !== undefined;
    if (address.page() !== "sql" || !given.sql || keepsDraft) {
      address.record(showSql(recorded.current.sql, recorded.current.filters));
      address.flush();
    } else {
      open({ sql: given.sql, filters: given.filters, held: address.isReturn() ? NOT_RUN : undefined });
      if (address.isReturn()) record(given.sql, given.filters);
    }
  }, [useAddress()]);

  return { host, view, run, text, start, open, cancel };
}

function Workbench({ trace, tools }: { trace: Trace; tools: Tools }) {
  const { vocabulary } = tools;
  const own = useRef<Table[]>([]);
  const { host, view, run, text, start, open, cancel } = useEditor(tools, own);
  const { value, error, loading } = useLoaded(run, (signal) =>
    execute(run, signal).catch((failure) => {
      if (failure.offset !== undefined) pointAt(view.current, run, failure.offset);
      throw failure;
    }),
  );
  const defining = useRef<Run | undefined>(undefined);
  if (!loading && run.mayWrite && /\b(create|drop|alter|rollback)\b/i.test(run.sql)) defining.current = run;
  const listed = useLoaded(defining.current, (signal) => loadOwnTables(vocabulary.tables, signal));
  own.current = listed.value ?? own.current;

  // What reads none of the user's tables is fetched again on a connection of its own, and holds up no other SQL.
  const words = new Set(tokensOf(value?.statement ?? ""));
  const isOwn = listed.loading || own.current.some(({ name }) => words.has(name.toLowerCase()));
  const parameters = { ...filterParameters(run.filters), session: isOwn ? session : undefined };
  const source = value?.statement && !value.writes ? querySource(value.statement, parameters) : undefined;
  const filters = Object.entries(run.filters).map((filter) => filter.join(" "));
  const restore = () => {
    const sql = drafts.displaced.at(-1) ?? "";
    keepDrafts({ displaced: drafts.displaced.slice(0, -1) });
    open({ sql, filters: {}, held: NOT_RUN });
  };
  const showRows = ({ name }: Table) =>
    open({ sql: `SELECT * FROM ${/^\w+$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`}`, filters: {} });

  return (
    <div class="split">
      <Schema tables={vocabulary.tables} own={own.current} onPick={showRows} />
      <div class="pane">
        <div class="editor" ref={host} />
        <div class="toolbar">
          <button type="button" class="button primary" onClick={start}>
            Run
          </button>
          {loading ? (
            <button type="button" class="button late" onClick={cancel}>
              Cancel
            </button>
          ) : (
            <span class="muted clip">
              <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the selection, or everything. <kbd>Tab</kbd> completes. Rows with a{" "}
              <code>slice_id</code> or a <code>ts</code> lead to the timeline.
            </span>
          )}
          {drafts.displaced.length > 0 && (
            <button type="button" class="button push" title={drafts.displaced.at(-1)} onClick={restore}>
              Back to your draft
            </button>
          )}
        </div>
        {filters.length > 0 && (
          <p class="note">
            The views of reports cover only: {filters.join(", ")}.{" "}
            <button type="button" class="link" onClick={() => open({ sql: text(), filters: {} })}>
              Cover everything
            </button>
          </p>
        )}
        {loading && <Spinner />}
        {error && <Failure error={error} />}
        {value && !loading && (
          <ResultView
            result={value}
            source={source}
            select={source}
            name="query"
            trace={trace}
            isOwn={isOwn}
            modeKey="plot"
          />
        )}
      </div>
    </div>
  );
}

export function SqlPage({ trace }: { trace: Trace }) {
  const { value, error } = useLoaded("schema", loadTools);
  if (error) return <Failure error={error} />;
  return value ? <Workbench trace={trace} tools={value} /> : <Spinner />;
}

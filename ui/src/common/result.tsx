/** The result of a query or a report: a grid or a plot, fetched a page at a time. */
import { useMemo, useState } from "preact/hooks";
import { address, type Changes, showRow, showSpan } from "./address";
import { type ApiError, type Cell, call, type Parameters, type Result, send } from "./api";
import { formatDuration, plural } from "./format";
import { Grid, type Sort, sortRows } from "./grid";
import { useLoaded } from "./hooks";
import { PLOTS, Plot } from "./plot";
import { Failure, Icon } from "./widgets";

export const PAGE_ROWS = 10_000;
const MOST_ROWS = 1_000_000; // browsers cannot lay out a taller table

/** How to ask for a result again. */
export interface Source {
  route: "query" | "report";
  parameters: Parameters;
  body?: string;
}

interface ResultProps {
  result: Result;
  /** Missing where running it again would change something. */
  source?: Source;
  /** A SELECT with the same rows, for sorting those that have not been fetched. */
  select?: Source;
  name: string;
  origin: bigint;
  /** The URL's name for the choice of grid or plot. */
  modeKey: string;
}

/** Columns that refer to `slice`. A bare `id` does not say of which table, so such rows go by their time. */
const SLICE_COLUMNS = ["slice_id", "slice_out", "launch_id", "callstack_id", "op_id"];

function linker({ columns, statement }: Result, origin: bigint) {
  const readsSliceAlone = /^\s*select\s[^()]*\sfrom\s+slice\b(?!.*\b(join|from)\b)/is.test(statement ?? "");
  const names = readsSliceAlone ? ["id", ...SLICE_COLUMNS] : SLICE_COLUMNS;
  const slice = names.map((name) => columns.indexOf(name)).find((place) => place >= 0) ?? -1;
  const [ts, dur, frame] = [columns.indexOf("ts"), columns.indexOf("dur"), columns.indexOf("frame_id")];
  if (slice < 0 && ts < 0 && frame < 0) return undefined;
  return (row: Cell[]): Changes | undefined => {
    const [id, time, length, frameId] = [row[slice], row[ts], row[dur], row[frame]];
    if (typeof id === "number") return showRow("slice", id);
    if (typeof frameId === "number") return showRow("frame_slice", frameId);
    if (typeof time !== "bigint" && !Number.isInteger(time)) return undefined;
    return showSpan(Number(BigInt(time ?? 0) - origin), typeof length === "number" ? Math.max(length, 0) : 0);
  };
}

function sorted(select: Source, sort: Sort): Source {
  // The last line may be a comment, so the parenthesis gets a line of its own.
  const inner = select.body?.replace(/;\s*$/, "").replace(/^[\s;]+/, "");
  const order = `${sort.column + 1}${sort.descending ? " DESC" : ""}`;
  return { ...select, body: `SELECT * FROM (\n${inner}\n) ORDER BY ${order}` };
}

async function download(source: Source, name: string) {
  const response = await send(source.route, { ...source.parameters, format: "csv" }, source.body);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = `${name}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function ResultView({ result, source, select, name, origin, modeKey }: ResultProps) {
  const [, redraw] = useState(0);
  const [sort, setSort] = useState<Sort>();
  const [limit, setLimit] = useState(PAGE_ROWS);
  const [failure, setFailure] = useState<ApiError>();
  const plot = PLOTS.find((kind) => kind === address.get(modeKey));

  // A result that is all here is sorted here. Of a longer one, only the server knows the first rows.
  const remoteSort = result.truncated && select ? sort : undefined;
  const current = remoteSort && select ? sorted(select, remoteSort) : source;
  const fetched = useLoaded(JSON.stringify([remoteSort, limit]), async (signal) =>
    current && (remoteSort || limit > PAGE_ROWS)
      ? call<Result>(current.route, { ...current.parameters, limit }, signal, current.body)
      : result,
  );
  const shown = fetched.value ?? result;
  const rows = useMemo(() => sortRows(shown.rows, remoteSort ? undefined : sort), [shown, sort, remoteSort]);
  const link = useMemo(() => linker(result, origin), [result, origin]);
  const error = fetched.error ?? failure;
  const choose = (mode?: string) => {
    address.record({ [modeKey]: mode });
    redraw((count) => count + 1);
  };

  if (!result.columns.length) return <p class="empty">Done in {formatDuration(result.seconds * 1e9)}.</p>;
  return (
    <section class="result" aria-label="Result" aria-busy={fetched.loading}>
      <div class="toolbar">
        <div class="segments">
          {[undefined, ...PLOTS].map((mode) => (
            <button type="button" key={mode} aria-pressed={mode === plot} onClick={() => choose(mode)}>
              {mode ?? "table"}
            </button>
          ))}
        </div>
        <span class="muted" role="status">
          {shown.truncated && "The first "}
          {plural(rows.length, "row")} in {formatDuration(shown.seconds * 1e9)}
          {shown.truncated && sort && !remoteSort && "; only these are sorted"}
        </span>
        {shown.truncated && current && limit < MOST_ROWS && (
          <button type="button" class="button" onClick={() => setLimit(limit * 10)}>
            Load more
          </button>
        )}
        {source && (
          <button type="button" class="button push" onClick={() => download(source, name).catch(setFailure)}>
            <Icon name="download" /> CSV
          </button>
        )}
      </div>
      {result.note && <p class="note">{result.note}</p>}
      {error && <Failure error={error} />}
      {plot ? (
        <Plot kind={plot} columns={result.columns} units={result.units} rows={rows} origin={origin} />
      ) : (
        <Grid columns={result.columns} units={result.units} rows={rows} sort={sort} onSort={setSort} link={link} />
      )}
    </section>
  );
}

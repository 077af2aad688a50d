/** Under the timeline: the selected slice in full, or the totals of the selected range. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { showRow } from "../common/address";
import { type Cell, call, type Link, type Reference, type SliceDetails } from "../common/api";
import {
  clamp,
  clipped,
  formatCause,
  formatCount,
  formatDuration,
  formatExact,
  formatQuantity,
  plural,
  shortName,
} from "../common/format";
import { Grid, type Sort, sortRows } from "../common/grid";
import { useLoaded } from "../common/hooks";
import { Failure, Go, IconButton, Spinner } from "../common/widgets";
import { drag } from "./input";
import type { Area, Timeline } from "./state";
import { pathOf } from "./tree";
import { useWatch } from "./watch";

type Fact = [string, string | false | null | undefined];

const RELATIONS: Record<string, string> = {
  launch: "Launched by",
  launched: "Launches",
  flow_in: "Comes from",
  flow_out: "Leads to",
  operator: "Operator",
  annotation: "Annotation",
  parent: "Parent",
  slice: "Slice",
  waker: "Woken by",
  cpu: "Ran on",
  thread: "Thread",
};

/** The columns of a slice's other tables that are worth showing beside its arguments. */
const SHOWN_COLUMNS = `category stream correlation_id registers shared_memory bytes direction src_kind dst_kind result
  tag peer root cpu end_state priority vsync state`.split(/\s+/);

const FRAME_TIMES = { period: "allowed", app_dur: "app", service_dur: "render service", gpu_dur: "GPU" };
const MOST_ARGUMENTS = 1000;

function factsOf({ place, rows }: SliceDetails, timeline: Timeline): Fact[] {
  const all: Record<string, Cell> = Object.assign({}, ...Object.values(rows).reverse());
  const triple = (name: string) =>
    all[`${name}_x`] != null && ["x", "y", "z"].map((axis) => all[`${name}_${axis}`] ?? 1).join(" × ");
  const shown = (name: string, cell: Cell | undefined) =>
    typeof cell === "number" && /bytes|memory/.test(name) ? formatQuantity(cell, "bytes") : cell?.toString();
  const rate =
    typeof all.bytes === "number" && typeof all.dur === "number" && all.dur > 0 && (all.bytes / all.dur) * 1e9;
  return [
    ["start", place ? formatExact(BigInt(all.ts ?? 0) - timeline.trace.start_ts) : "no timestamp"],
    ["duration", all.dur === null ? "never ended" : formatExact(BigInt(all.dur ?? 0))],
    ["late because of", typeof all.late_by === "string" && formatCause(all.late_by)],
    ...Object.entries(FRAME_TIMES).map(
      ([name, label]): Fact => [label, all[name] != null && formatExact(BigInt(all[name]))],
    ),
    ["ts", all.ts?.toString()],
    ["track", place && pathOf(timeline.tree.byTrack[place.track])],
    ["grid", triple("grid")],
    ["block", triple("block")],
    ["throughput", "gpu_memcpy" in rows && rate !== false && formatQuantity(rate, "bytes/s")],
    ...SHOWN_COLUMNS.map((name): Fact => [name.replace("_", " "), shown(name, all[name])]),
  ];
}

function Facts({ title, facts }: { title: string; facts: Fact[] }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <dl class="facts">
        {facts.map(
          ([name, value], i) =>
            typeof value === "string" && [
              <dt key={`t${i}`}>{clipped(name)}</dt>,
              <dd key={`d${i}`}>{clipped(value)}</dd>,
            ],
        )}
      </dl>
    </section>
  );
}

function Links({ timeline, links }: { timeline: Timeline; links: Link[] }) {
  // A state or a turn on a CPU is told by whose it is.
  const nameOf = ({ table, track, name }: Link) =>
    table === "thread_state" || table === "sched_slice" ? pathOf(timeline.tree.byTrack[track]) : clipped(name);
  return (
    <section aria-label="Related">
      <h3>Related</h3>
      <dl class="facts">
        {links.map((link, i) => [
          <dt key={`t${i}`}>{links[i - 1]?.relation !== link.relation && RELATIONS[link.relation]}</dt>,
          <dd key={`d${i}`}>
            <button
              type="button"
              class="link clip"
              title={nameOf(link)}
              onClick={() => timeline.select(link, "follow")}
            >
              {shortName(nameOf(link))}
            </button>
          </dd>,
        ])}
      </dl>
    </section>
  );
}

function Head(props: { timeline: Timeline; title: string; children?: ComponentChildren }) {
  const { timeline } = props;
  return (
    <header>
      <h2 class="clip" title={props.title}>
        {props.title}
      </h2>
      <span class="push" />
      {props.children}
      <button
        type="button"
        class="button"
        onClick={() => timeline.selectedSpan && timeline.zoomTo(timeline.selectedSpan)}
      >
        Zoom <kbd>F</kbd>
      </button>
      <IconButton icon="close" label="Close (Esc)" onClick={() => timeline.selectArea(undefined)} />
    </header>
  );
}

interface Total extends Reference {
  name: string;
  count: number;
  total: number;
  longest: number;
}

const isState = ({ table }: Total) => table === "thread_state";

const loadTotals = ({ start, end, tracks }: Area, signal: AbortSignal) =>
  call<{ events: number; truncated: boolean; totals: Total[] }>("totals", { from: start, to: end, tracks }, signal);

/** Each state's time, and its share of the time that the trace has states for. */
function States({ title, totals }: { title: string; totals: Total[] }) {
  const known = totals.reduce((sum, { total }) => sum + Number(total), 0);
  const facts = totals.map(({ name, total }): Fact => {
    const share = formatQuantity((100 * Number(total)) / known, "percent");
    return [name, total > 0 && `${formatDuration(Number(total))} · ${share}`];
  });
  return known > 0 ? <Facts title={title} facts={facts} /> : null;
}

/** Whether the thread of a slice or a frame was running, waiting for a CPU or asleep meanwhile. */
function ThreadStates({ timeline, details }: { timeline: Timeline; details: SliceDetails }) {
  const { value, loading } = useLoaded(details, async (signal) => {
    const { place, rows } = details;
    const { tracks, stateTracks } = timeline.tree;
    const onThread = place?.table === "slice" && tracks[place.track]?.kind === "thread";
    const thread = (onThread ? rows.slice : rows.frame_slice)?.itid;
    const track = typeof thread === "number" ? stateTracks.get(thread) : undefined;
    return place && track !== undefined ? (await loadTotals({ ...place, tracks: `${track}:0` }, signal)).totals : [];
  });
  return <States title="Its thread was" totals={(!loading && value) || []} />;
}

function argumentsOf({ args }: SliceDetails): Fact[] {
  const facts = args.slice(0, MOST_ARGUMENTS).map(({ key, value }): Fact => [key, String(value ?? "NULL")]);
  const more = args.length - facts.length;
  return [...facts, ["…", more > 0 && `${formatCount(more)} more are in the table slice_arg`]];
}

function Slice({ timeline, details }: { timeline: Timeline; details: SliceDetails }) {
  const [table, row] = Object.entries(details.rows)[0] ?? [];
  const name = clipped(details.place?.name ?? String(row?.name ?? ""));
  return (
    <>
      <Head timeline={timeline} title={name}>
        <Go page="sql" changes={{ sql: `SELECT * FROM ${table} WHERE id = ${row?.id}` }} class="button">
          {table} {String(row?.id)}
        </Go>
      </Head>
      <div class="panel-columns">
        <Facts title="Details" facts={[...factsOf(details, timeline), ["name", name.length > 100 && name]]} />
        <ThreadStates timeline={timeline} details={details} />
        {details.args.length > 0 && <Facts title="Arguments" facts={argumentsOf(details)} />}
        {details.links.length > 0 && <Links timeline={timeline} links={details.links} />}
      </div>
    </>
  );
}

const TOTAL_COLUMNS = ["name", "count", "total", "share of the range", "mean", "longest"];
const TOTAL_UNITS = ["", "", "ns", "percent", "ns", "ns"];

function Totals({ timeline, area }: { timeline: Timeline; area: Area }) {
  const [sort, setSort] = useState<Sort>();
  const { value, error } = useLoaded(area, (signal) => loadTotals(area, signal));
  const states = value?.totals.filter(isState) ?? [];
  const rows = useMemo(() => {
    const length = Math.max(area.end - area.start, 1);
    const cells = value?.totals
      .filter((one) => !isState(one))
      .map(({ name, count, total, longest, table, id }) => {
        return [name, count, total, (100 * Number(total)) / length, Number(total) / count, longest, table, id];
      });
    return sortRows(cells ?? [], sort);
  }, [value, sort, area]);
  const count = states.reduce((rest, state) => rest - state.count, value?.events ?? 0);
  const slices = value ? ` · ${plural(count, "slice")}${value.truncated ? ", the largest names" : ""}` : "";
  return (
    <>
      <Head
        timeline={timeline}
        title={`${formatExact(area.end - area.start)} from ${formatExact(area.start)}${slices}`}
      >
        <Go page="reports" changes={{ only_from: area.start, only_to: area.end }} class="button">
          Reports on this range
        </Go>
      </Head>
      {error && <Failure error={error} />}
      {value && (
        <div class="panel-columns totals">
          <Grid
            columns={TOTAL_COLUMNS}
            units={TOTAL_UNITS}
            rows={rows}
            sort={sort}
            onSort={setSort}
            link={(row) => showRow(String(row.at(-2)), Number(row.at(-1)))}
          />
          <States title="The threads were" totals={states} />
        </div>
      )}
    </>
  );
}

export function Panel({ timeline }: { timeline: Timeline }) {
  const settledArea = () => (timeline.dragging ? undefined : timeline.area);
  useWatch(timeline, () => [timeline.selected, timeline.details, timeline.error, settledArea()]);
  const [height, setHeight] = useState(Math.min(260, Math.round(innerHeight * 0.32)));
  const { selected, details, error } = timeline;
  const area = settledArea();
  if (!selected && !area) return null;
  const resize = (event: PointerEvent) => drag(event, (_, y) => setHeight(clamp(height - y, 80, innerHeight - 260)));
  return (
    <section class="panel" aria-label="Selection" style={{ height: `${height}px` }}>
      <div class="panel-grip" onPointerDown={resize} />
      {area && <Totals timeline={timeline} area={area} />}
      {details && <Slice timeline={timeline} details={details} />}
      {error && <Failure error={error} />}
      {!area && !details && !error && <Spinner />}
    </section>
  );
}

/** Under the timeline: the selected slice in full, or the totals of the selected range. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { showRow } from "../common/address";
import { type Cell, call, type Link, type Reference, type SliceDetails } from "../common/api";
import { clamp, formatExact, formatQuantity, plural, shortName } from "../common/format";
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
};

/** The columns of a slice's other tables that are worth showing beside its arguments. */
const SHOWN_COLUMNS = `category stream correlation_id registers shared_memory bytes direction src_kind dst_kind result
  tag peer root cpu end_state priority vsync`.split(/\s+/);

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
    ["ts", all.ts?.toString()],
    ["track", place && pathOf(timeline.tree.byTrack.get(place.track))],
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
            typeof value === "string" && [<dt key={`t${i}`}>{name}</dt>, <dd key={`d${i}`}>{value}</dd>],
        )}
      </dl>
    </section>
  );
}

function Links({ timeline, links }: { timeline: Timeline; links: Link[] }) {
  return (
    <section aria-label="Related">
      <h3>Related</h3>
      <dl class="facts">
        {links.map((link, i) => [
          <dt key={`t${i}`}>{links[i - 1]?.relation !== link.relation && RELATIONS[link.relation]}</dt>,
          <dd key={`d${i}`}>
            <button type="button" class="link clip" title={link.name} onClick={() => timeline.select(link, "follow")}>
              {shortName(link.name)}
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

function Slice({ timeline, details }: { timeline: Timeline; details: SliceDetails }) {
  const [table, row] = Object.entries(details.rows)[0] ?? [];
  const name = details.place?.name ?? String(row?.name ?? "");
  return (
    <>
      <Head timeline={timeline} title={name}>
        <Go page="sql" changes={{ sql: `SELECT * FROM ${table} WHERE id = ${row?.id}` }} class="button">
          {table} {String(row?.id)}
        </Go>
      </Head>
      <div class="panel-columns">
        <Facts title="Details" facts={[...factsOf(details, timeline), ["name", name.length > 100 && name]]} />
        {details.args.length > 0 && (
          <Facts title="Arguments" facts={details.args.map(({ key, value }) => [key, String(value ?? "NULL")])} />
        )}
        {details.links.length > 0 && <Links timeline={timeline} links={details.links} />}
      </div>
    </>
  );
}

interface Total extends Reference {
  name: string;
  count: number;
  total: number;
  longest: number;
}

const TOTAL_COLUMNS = ["name", "count", "total", "share of the range", "mean", "longest"];
const TOTAL_UNITS = ["", "", "ns", "percent", "ns", "ns"];

function Totals({ timeline, area }: { timeline: Timeline; area: Area }) {
  const [sort, setSort] = useState<Sort>();
  const { value, error } = useLoaded(area, (signal) => {
    const asked = { from: area.start, to: area.end, tracks: area.tracks };
    return call<{ events: number; truncated: boolean; totals: Total[] }>("totals", asked, signal);
  });
  const rows = useMemo(() => {
    const length = Math.max(area.end - area.start, 1);
    const cells = value?.totals.map(({ name, count, total, longest, table, id }) => {
      return [name, count, total, (100 * Number(total)) / length, Number(total) / count, longest, table, id];
    });
    return sortRows(cells ?? [], sort);
  }, [value, sort, area]);
  const slices = value ? ` · ${plural(value.events, "slice")}${value.truncated ? ", the largest names" : ""}` : "";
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
        <Grid
          columns={TOTAL_COLUMNS}
          units={TOTAL_UNITS}
          rows={rows}
          sort={sort}
          onSort={setSort}
          link={(row) => showRow(String(row.at(-2)), Number(row.at(-1)))}
        />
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

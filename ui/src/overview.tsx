/** Where the time went, as charts that lead into the timeline. */
import type { ComponentChildren } from "preact";
import { type Changes, showMatch, showRow, showTrack, showWait } from "./common/address";
import { type Cell, call, hasFrames, hasGpuWork, type Result, records, type Trace, type Tracks } from "./common/api";
import { clipped, formatCause, formatCount, formatDuration, formatQuantity, plural, shortName } from "./common/format";
import { type Loaded, useLoaded } from "./common/hooks";
import { Failure, Go, LongName, Spinner } from "./common/widgets";

const PARTS = {
  compute: "Compute",
  exposed_comm: "Exposed communication",
  exposed_memcpy: "Exposed copies",
  idle: "Idle",
} as const;
type Part = keyof typeof PARTS;
const PART_NAMES = Object.keys(PARTS) as Part[];

const MOST_ROWS = 512;
const TOP_ROWS = 12;

interface Breakdown extends Record<Part, number | null> {
  rank: number | null;
  device: Cell;
  span: number | null;
}

interface Step extends Breakdown {
  step: number;
  slice_id: number;
}

interface Advice {
  finding: string;
  time_at_stake: number;
  rank: number | null;
  device: Cell;
  evidence: string;
  remedy: string;
  sql: string | null;
  slice_id: number | null;
}

interface Frame {
  id: number;
  dur: number;
  late_by: string | null;
  vsync: number | null;
  process: string | null;
  frames: number;
  late: number;
}

interface Top {
  name: string | null;
  calls: number;
  total: number | null;
}

function useReport<T>(name: string): Loaded<T[]> {
  return useLoaded(name, async (signal) =>
    records<T>(await call<Result>("report", { name, limit: MOST_ROWS }, signal)),
  );
}

function useQuery<T>(sql: string): Loaded<T[]> {
  return useLoaded(sql, async (signal) => records<T>(await call<Result>("query", {}, signal, sql)));
}

function ownerOf({ rank, device }: { rank: number | null; device: Cell }) {
  return [rank !== null && `Rank ${rank}`, device !== null && `GPU ${device}`].filter(Boolean).join(" · ");
}

interface CardProps<T> {
  title: string;
  hint: string;
  report?: string;
  rows: Loaded<T[]>;
  none?: string;
  children: (rows: T[]) => ComponentChildren;
}

function Card<T>({ title, hint, report, rows, none, children }: CardProps<T>) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="muted clip">{hint}</span>
        {report && rows.value && (
          <Go page="reports" changes={{ report }} class="push">
            Table
          </Go>
        )}
      </header>
      {rows.loading && <Spinner />}
      {rows.error && <Failure error={rows.error} />}
      {rows.value && (
        <div class="card-body">
          {rows.value.length ? children(rows.value) : <p class="empty">{none ?? "Nothing to show."}</p>}
          {rows.value.length === MOST_ROWS && <p class="empty">These are the first {MOST_ROWS} rows of the table.</p>}
        </div>
      )}
    </section>
  );
}

/** One stacked bar each, on a common scale. */
function Stacks<T extends Breakdown>(props: { rows: T[]; label: (row: T) => string; link: (row: T) => Changes }) {
  const longest = Math.max(1, ...props.rows.map((row) => row.span ?? 0));
  return (
    <>
      <div class="legend">
        {PART_NAMES.map((part) => (
          <span key={part}>
            <i class={part} /> {PARTS[part]}
          </span>
        ))}
      </div>
      {props.rows.map((row, i) => (
        <Go key={i} page="timeline" changes={props.link(row)} class="bar-row">
          <span class="clip">{props.label(row)}</span>
          <span class="bar-track">
            {PART_NAMES.map((part) => {
              const time = row[part] ?? 0;
              const share = (100 * time) / (row.span || 1);
              const title = `${PARTS[part]}: ${formatDuration(time)}, ${formatQuantity(share, "percent")}`;
              return (
                time > 0 && (
                  <span key={part} class={`bar ${part}`} style={{ width: `${(100 * time) / longest}%` }} title={title}>
                    {time / longest > 0.1 && `${Math.round(share)}%`}
                  </span>
                )
              );
            })}
          </span>
          <span class="number">{row.span === null ? "no GPU work" : formatDuration(row.span)}</span>
        </Go>
      ))}
    </>
  );
}

function TopNames({ table, title }: { table: string; title: string }) {
  const rows = useQuery<Top>(
    `SELECT name, count(*) AS calls, sum(dur) AS total FROM ${table} GROUP BY name ORDER BY total DESC LIMIT ${TOP_ROWS}`,
  );
  return (
    <Card title={title} hint="by total time" rows={rows}>
      {(tops) =>
        tops.map(({ name, calls, total }) => (
          <Go
            key={name}
            page="timeline"
            changes={showMatch(name?.slice(0, 1000) ?? "")}
            class="bar-row named"
            title={clipped(name ?? "")}
          >
            <LongName name={shortName(name ?? "")} />
            <span class="bar-track">
              <span class="bar" style={{ width: `${(100 * (total ?? 0)) / (tops[0]?.total || 1)}%` }} />
            </span>
            <span class="number muted">{formatCount(calls)}×</span>
            <span class="number">{formatDuration(total ?? 0)}</span>
          </Go>
        ))
      }
    </Card>
  );
}

function SlowFrames() {
  const rows = useQuery<Frame>(`SELECT frame_id AS id, dur, late_by, vsync, process,
      count(*) OVER () AS frames, count(late_by) OVER () AS late
    FROM frame_times ORDER BY late_by IS NULL, dur DESC LIMIT ${TOP_ROWS}`);
  const all = rows.value?.[0];
  const hint = all ? `${all.late ? formatCount(all.late) : "none"} of ${plural(all.frames, "frame")} late` : "";
  const longest = Math.max(1, ...(rows.value ?? []).map((frame) => frame.dur));
  return (
    <Card title="Late and slow frames" hint={hint} report="frames" rows={rows}>
      {(frames) =>
        frames.map(({ id, dur, late_by, vsync, process }) => (
          <Go key={id} page="timeline" changes={showRow("frame_slice", id)} class="bar-row named">
            <span class="clip">
              {clipped(process ?? "")}{" "}
              <span class="muted">
                vsync {vsync}
                {late_by && ` · late because of ${formatCause(late_by)}`}
              </span>
            </span>
            <span class="bar-track">
              <span class={late_by ? "bar overdue" : "bar"} style={{ width: `${(100 * dur) / longest}%` }} />
            </span>
            <span />
            <span class="number">{formatDuration(dur)}</span>
          </Go>
        ))
      }
    </Card>
  );
}

function Finding({ advice }: { advice: Advice }) {
  return (
    <article class="finding">
      <div class="stake number">{formatDuration(advice.time_at_stake)}</div>
      <div>
        <h3>
          {advice.finding.replaceAll("_", " ")} <span class="muted">{ownerOf(advice)}</span>
        </h3>
        <p>{advice.evidence}</p>
        <p class="muted">{advice.remedy}</p>
        <p class="links">
          {advice.slice_id !== null && (
            <Go
              page="timeline"
              changes={advice.finding === "host_bound" ? showWait(advice.slice_id) : showRow("slice", advice.slice_id)}
            >
              Show in the timeline
            </Go>
          )}
          {advice.sql && (
            <Go page="sql" changes={{ sql: advice.sql }}>
              Open in SQL
            </Go>
          )}
        </p>
      </div>
    </article>
  );
}

function GpuCards({ tracks }: { tracks: Tracks }) {
  const breakdown = useReport<Breakdown>("gpu_breakdown");
  const steps = useReport<Step>("step_sum");
  const advice = useReport<Advice>("advice");
  const streamOf = (row: Breakdown) =>
    tracks.tracks.find(
      (track) => track.lanes && track.rank === row.rank && tracks.gpus[track.gpu_id ?? -1]?.device === row.device,
    );
  const several = tracks.gpus.length > 1;
  return (
    <div class="cards">
      <div>
        <Card title="GPU time" hint="from each GPU's first work to its last" report="gpu_breakdown" rows={breakdown}>
          {(rows) => <Stacks rows={rows} label={ownerOf} link={(row) => showTrack(streamOf(row)?.id ?? 0)} />}
        </Card>
        <Card title="Steps" hint="the GPU work that each one launched" report="step_sum" rows={steps}>
          {(rows) => (
            <Stacks
              rows={[...rows].sort((a, b) => a.step - b.step)}
              label={(row) =>
                `Step ${row.step}${several ? ` · ${ownerOf(row.rank === null ? row : { ...row, device: null })}` : ""}`
              }
              link={(row) => showRow("slice", row.slice_id)}
            />
          )}
        </Card>
        <TopNames table="gpu_kernel" title="Top kernels" />
      </div>
      <div>
        <Card title="Advice" hint="by the time at stake" report="advice" rows={advice} none="Nothing stands out.">
          {(rows) => rows.map((row, i) => <Finding key={i} advice={row} />)}
        </Card>
      </div>
    </div>
  );
}

export function OverviewPage({ trace, tracks }: { trace: Trace; tracks: Tracks }) {
  const ranks = new Set(tracks.tracks.map((track) => track.rank).filter((rank) => rank !== null));
  const models = [...new Set(tracks.gpus.map((gpu) => gpu.name).filter(Boolean))].join(", ");
  const formats = [...new Set(trace.files.map((file) => file.format))].join(", ");
  const events = tracks.tracks.reduce((sum, track) => sum + track.events, 0);
  const figures = [
    ["Duration", formatDuration(trace.duration), `${plural(trace.files.length, "file")}: ${formats}`],
    ["Events", formatCount(events), `on ${plural(tracks.tracks.filter((track) => track.events).length, "track")}`],
    ["GPUs", formatCount(tracks.gpus.length), models],
    ranks.size
      ? ["Ranks", formatCount(ranks.size), plural(tracks.threads.length, "thread")]
      : ["Processes", formatCount(tracks.processes.length), plural(tracks.threads.length, "thread")],
  ];
  return (
    <div class="overview">
      <div class="figures">
        {figures.map(([label, figure, detail]) => (
          <div class="card" key={label}>
            <span class="muted">{label}</span>
            <strong>{figure}</strong>
            <span class="muted clip">{detail}</span>
          </div>
        ))}
      </div>
      {hasFrames(tracks) && <SlowFrames />}
      {hasGpuWork(tracks) && !hasFrames(tracks) ? (
        <GpuCards tracks={tracks} />
      ) : (
        <TopNames table="slice" title="Top slices" />
      )}
    </div>
  );
}

/** What the timeline shows, and every way to change it. Times are nanoseconds from the trace's start. */
import { address } from "../common/address";
import { type ApiError, call, type Place, type Reference, type SliceDetails, type Trace } from "../common/api";
import { clamp } from "../common/format";
import { findMark, laneKey, type Mark, MarkLoader, markAt, type Need } from "./marks";
import {
  descendants,
  isCollapsible,
  LANE_HEIGHT,
  layOut,
  makeRow,
  ROW_PADDING,
  type Row,
  rowsBetween,
  type Tree,
  type TreeNode,
} from "./tree";

export const RULER_HEIGHT = 26;
const LEAST_SPAN = 10;
const NEARBY_PIXELS = 300;
const REACH_PIXELS = 3;

export interface Span {
  start: number;
  end: number;
}

export interface Area extends Span {
  /** As the API lists them; missing for all. */
  tracks?: string;
}

/** A row at its place on the screen. */
export interface Placed {
  row: Row;
  y: number;
}

export interface Hit {
  row: Row;
  lane: number;
  mark: Mark;
}

function parseSpan(text: string | undefined): Area | undefined {
  const [first, last, tracks] = text?.split(":") ?? [];
  const [start, end] = [Number(first), Number(last)];
  return Number.isInteger(start) && Number.isInteger(end) && start <= end ? { start, end, tracks } : undefined;
}

const formatSpan = (area?: Area) => area && [area.start, area.end, ...(area.tracks ? [area.tracks] : [])].join(":");

export class Timeline {
  from = 0;
  to = 1;
  /** Of the canvas. */
  width = 0;
  height = innerHeight;
  scroll = 0;
  rows: Row[] = [];
  pinnedRows: Row[] = [];
  selected?: Reference;
  details?: SliceDetails;
  error?: ApiError;
  area?: Area;
  /** While true, the area is still being dragged. */
  dragging = false;
  marked?: Span;
  search = "";
  /** A link has asked for the search's first match. */
  wantsMatch = false;
  pointer?: { x: number; y: number };
  readonly loader = new MarkLoader(() => this.redraw());

  private toggled = new Set<string>();
  private pinned: number[] = [];
  private rowOfNode = new Map<TreeNode, Row>();
  private readonly listeners = new Set<() => void>();
  private drawing = 0;

  constructor(
    readonly trace: Trace,
    readonly tree: Tree,
  ) {}

  /** Listeners are called at most once a frame. */
  listen(listener: () => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  redraw() {
    this.drawing ||= requestAnimationFrame(() => {
      this.drawing = 0;
      if (this.width > 0) this.loader.update(this.need(0), () => this.need(NEARBY_PIXELS));
      for (const listener of [...this.listeners]) listener();
    });
  }

  // ---- The URL ----

  /** Redraws, and keeps the URL true. */
  changed() {
    const whole = this.from <= 0 && this.to >= this.trace.duration;
    address.record({
      from: whole && !this.selected ? undefined : Math.floor(this.from),
      to: whole && !this.selected ? undefined : Math.ceil(this.to),
      y: Math.round(this.scroll) || undefined,
      select: this.selected && `${this.selected.table}:${this.selected.id}`,
      area: formatSpan(this.area),
      mark: formatSpan(this.marked),
      toggled: [...this.toggled].join(","),
      pinned: this.pinned.join(","),
      search: this.search,
      reveal: undefined,
      find: undefined,
    });
    this.redraw();
  }

  restore() {
    const list = (name: string) => address.get(name)?.split(",") ?? [];
    const view = parseSpan(`${address.get("from")}:${address.get("to")}`);
    const [table, id] = address.get("select")?.split(":") ?? [];
    const revealed = this.tree.byTrack.get(Number(address.get("reveal")));
    this.toggled = new Set(list("toggled"));
    this.pinned = list("pinned").map(Number);
    this.scroll = Number(address.get("y")) || 0;
    this.area = parseSpan(address.get("area"));
    this.marked = parseSpan(address.get("mark"));
    this.search = address.get("search") ?? "";
    this.wantsMatch = address.get("find") !== undefined;
    this.selected = this.details = this.error = undefined;
    this.layOut();
    this.setView(view?.start ?? 0, view?.end ?? this.trace.duration);
    if (revealed) this.reveal(revealed, 0);
    if (table && id) this.select({ table, id: Number(id) }, view ? "stay" : "zoom");
  }

  // ---- Time ----

  get span() {
    return this.to - this.from;
  }

  xOf(time: number) {
    return ((time - this.from) / this.span) * this.width;
  }

  timeAt(x: number) {
    return this.from + (x / this.width) * this.span;
  }

  /** Doubles thin out far from zero, so there the view cannot get as narrow. */
  private fitSpan(span: number) {
    const whole = Math.max(this.trace.duration, LEAST_SPAN);
    return clamp(span, Math.max(LEAST_SPAN, whole * 2 ** -48), whole);
  }

  setView(from: number, to: number) {
    const span = this.fitSpan(to - from);
    this.from = clamp((from + to - span) / 2, 0, Math.max(this.trace.duration - span, 0));
    this.to = this.from + span;
    this.changed();
  }

  /** A factor below 1 zooms in. The time at `x` stays where it is. */
  zoom(factor: number, x = this.width / 2) {
    const span = this.fitSpan(this.span * factor);
    const from = this.timeAt(x) - (x / this.width) * span;
    this.setView(from, from + span);
  }

  pan(pixels: number) {
    this.setView(this.timeAt(pixels), this.timeAt(this.width + pixels));
  }

  showAll() {
    this.setView(0, this.trace.duration);
  }

  zoomTo({ start, end }: Span, margin = 0.15) {
    const room = (end - start) * margin || Math.min(this.span / 2, 1000);
    this.setView(start - room, end + room);
  }

  /** Moves as little as it takes for a span to be in sight and wide enough to make out. */
  private bringIntoView(target: Span) {
    const length = target.end - target.start;
    if (length > 0 && (length / this.span) * this.width < 4) {
      this.zoomTo(target, 10);
    } else if (target.end <= this.from || target.start >= this.to) {
      const before = Math.max((this.span - length) / 2, this.span / 10);
      this.setView(target.start - before, target.start - before + this.span);
    }
  }

  // ---- Rows ----

  /** Where the rows that scroll begin. */
  get scrollTop() {
    const last = this.pinnedRows.at(-1);
    return RULER_HEIGHT + (last ? last.top + last.height : 0);
  }

  get contentHeight() {
    const last = this.rows.at(-1);
    return this.scrollTop + (last ? last.top + last.height : 0);
  }

  resize(width: number, height: number) {
    const shrinks = height < this.height;
    [this.width, this.height] = [width, height];
    this.layOut();
    // The panel that opens for a selection must not cover it.
    const place = this.details?.place;
    const node = place && this.tree.byTrack.get(place.track);
    if (shrinks && node && address.page() === "timeline") this.reveal(node, place.lane);
    this.redraw();
  }

  scrollTo(y: number) {
    this.scroll = clamp(y, 0, Math.max(this.contentHeight - this.height, 0));
    this.changed();
  }

  private isCollapsed = (node: TreeNode) => node.startsCollapsed !== this.toggled.has(node.key);

  private setCollapsed(node: TreeNode, collapsed: boolean) {
    if (collapsed === node.startsCollapsed) this.toggled.delete(node.key);
    else this.toggled.add(node.key);
  }

  private layOut() {
    this.rows = layOut(this.tree, this.isCollapsed);
    this.rowOfNode = new Map(this.rows.map((row) => [row.node, row]));
    // Pinned tracks share at most half the height; one that does not fit shows its first lane.
    let top = 0;
    this.pinnedRows = this.pinned
      .flatMap((id) => this.tree.byTrack.get(id) ?? [])
      .map((node) => {
        const whole = makeRow(node, 0, top, this.isCollapsed(node), true);
        const row = top + whole.height > this.height / 2 ? makeRow(node, 0, top, true, true) : whole;
        top += row.height;
        return row;
      });
    if (this.width) this.scroll = clamp(this.scroll, 0, Math.max(this.contentHeight - this.height, 0));
  }

  toggle(node: TreeNode) {
    this.setCollapsed(node, !this.isCollapsed(node));
    this.layOut();
    this.changed();
  }

  /** Collapsing leaves ranks open, so that each GPU and process still shows how busy it is. */
  collapseAll(collapsed: boolean) {
    for (const node of descendants(this.tree.roots)) {
      const holdsTracks = !node.track && node.children.some((child) => child.track);
      if (collapsed ? holdsTracks : isCollapsible(node)) this.setCollapsed(node, collapsed);
    }
    this.layOut();
    this.scrollTo(0);
  }

  isPinned(track: number) {
    return this.pinned.includes(track);
  }

  togglePin(track: number) {
    this.pinned = this.isPinned(track) ? this.pinned.filter((id) => id !== track) : [...this.pinned, track];
    this.layOut();
    this.changed();
  }

  /** Opens what hides a lane, and scrolls to it. */
  private reveal(node: TreeNode, lane: number) {
    if (this.pinnedRows.some((row) => row.node === node && lane < row.lanes)) return;
    for (let at = lane ? node : node.parent; at; at = at.parent) this.setCollapsed(at, false);
    this.layOut();
    const y = (this.rowOfNode.get(node)?.top ?? 0) + lane * LANE_HEIGHT;
    const room = this.height - this.scrollTop;
    const inSight = y >= this.scroll && y + LANE_HEIGHT + 2 * ROW_PADDING <= this.scroll + room;
    this.scrollTo(inSight ? this.scroll : y - room / 2);
  }

  /** The rows that scroll and are in sight, or within `margin` of it; then the pinned ones, which lie over them. */
  placedRows(margin = 0): Placed[] {
    const rows = rowsBetween(this.rows, this.scroll - margin, this.scroll + this.height - this.scrollTop + margin);
    return [...rows, ...this.pinnedRows].map((row) => ({ row, y: this.yOf(row) }));
  }

  yOf(row: Row) {
    return row.top + (row.pinned ? RULER_HEIGHT : this.scrollTop - Math.round(this.scroll));
  }

  /** The first and last lane of a row that are in sight, or within `margin` of it. */
  lanesOf({ row, y }: Placed, margin = 0): [number, number] {
    const laneAt = (screen: number) => clamp(Math.floor((screen - y - ROW_PADDING) / LANE_HEIGHT), 0, row.lanes - 1);
    return [laneAt(-margin), laneAt(this.height + margin)];
  }

  /** The middle of a place's lane, or of the collapsed row that hides it. */
  middleOf(place: Place): number | undefined {
    let node = this.tree.byTrack.get(place.track);
    let row = this.pinnedRows.find((pinned) => pinned.node === node);
    for (; node && !row; node = node.parent) row = this.rowOfNode.get(node);
    if (!row) return undefined;
    if (row.node.track?.id !== place.track) return this.yOf(row) + row.height / 2;
    return this.yOf(row) + ROW_PADDING + (Math.min(place.lane, row.lanes - 1) + 0.5) * LANE_HEIGHT;
  }

  private need(margin: number): Need {
    const need: Need = { from: this.from, to: this.to, width: this.width, lanes: new Map(), groups: [] };
    for (const placed of this.placedRows(margin)) {
      const { node, lanes, collapsed } = placed.row;
      if (node.track && lanes) {
        const [first, last] = this.lanesOf(placed, margin);
        const other = need.lanes.get(node.track.id) ?? [first, last];
        need.lanes.set(node.track.id, [Math.min(first, other[0]), Math.max(last, other[1])]);
      } else if (collapsed) {
        need.groups.push(node);
      }
    }
    return need;
  }

  rowAt(y: number): Placed | undefined {
    const rows = y < RULER_HEIGHT ? [] : this.placedRows();
    return rows.findLast((placed) => placed.y <= y && y < placed.y + placed.row.height);
  }

  hitAt(x: number, y: number): Hit | undefined {
    const { frame } = this.loader;
    const placed = this.rowAt(y);
    const track = placed?.row.node.track;
    if (!frame || !placed || !track) return undefined;
    const lane = clamp(Math.floor((y - placed.y - ROW_PADDING) / LANE_HEIGHT), 0, placed.row.lanes - 1);
    const marks = frame.lanes.get(laneKey(track.id, lane));
    const at = marks && findMark(frame, marks, this.timeAt(x), (REACH_PIXELS * this.span) / this.width);
    return marks && at !== undefined ? { row: placed.row, lane, mark: markAt(frame, marks, at) } : undefined;
  }

  // ---- The selection ----

  get selectedSpan(): Span | undefined {
    return this.details?.place ?? this.area;
  }

  async select(reference: Reference, view: "stay" | "follow" | "zoom" = "stay") {
    const selected = { table: reference.table, id: reference.id };
    this.selected = selected;
    this.area = this.error = undefined;
    this.changed();
    try {
      const details = await call<SliceDetails>("slice", selected);
      if (this.selected !== selected) return;
      this.details = details;
      const node = details.place && this.tree.byTrack.get(details.place.track);
      if (details.place && node && view !== "stay") {
        this.reveal(node, details.place.lane);
        if (view === "zoom") this.zoomTo(details.place, 0.5);
        else this.bringIntoView(details.place);
      }
    } catch (error) {
      if (this.selected === selected) [this.details, this.error] = [undefined, error as ApiError];
    }
    this.redraw();
  }

  selectArea(area: Area | undefined, dragging = false) {
    this.selected = this.details = this.error = undefined;
    this.area = area;
    this.dragging = dragging;
    this.changed();
  }

  followArrow(forward: boolean) {
    const relations = forward ? ["launched", "flow_out"] : ["launch", "flow_in"];
    const link = this.details?.links.find(({ relation }) => relations.includes(relation));
    if (link) this.select(link, "follow");
  }

  /** Selects the slice before or after the selected one in its lane; with none selected, the first in sight. */
  async selectNeighbor(forward: boolean) {
    const place = this.details?.place;
    const first = this.placedRows().find(
      ({ row, y }) => y >= this.scrollTop && row.lanes && row.node.track?.kind !== "counter",
    );
    const track = place?.track ?? first?.row.node.track?.id;
    if (track === undefined) return;
    const { match } = await call<{ match: Place | null }>("neighbor", {
      track,
      lane: place?.lane ?? 0,
      start: place?.start ?? Math.floor(forward ? this.from - 1 : this.to + 1),
      direction: forward ? "next" : "previous",
    });
    if (match) await this.select(match, "follow");
  }

  toggleMark() {
    const span = this.selectedSpan;
    const same = span?.start === this.marked?.start && span?.end === this.marked?.end;
    this.marked = span && !same ? { start: span.start, end: span.end } : undefined;
    this.changed();
  }
}

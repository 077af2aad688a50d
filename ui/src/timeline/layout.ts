/** The tree as rows: which are open, pinned and in sight. */
import type { Place } from "../common/api";
import { clamp } from "../common/format";
import { descendants, isCollapsible, type Tree, type TreeNode } from "./tree";

export const RULER_HEIGHT = 26;
export const LANE_HEIGHT = 18;
export const ROW_PADDING = 3;
const GROUP_HEIGHT = 26;
const COUNTER_HEIGHT = 36;

export interface Row {
  node: TreeNode;
  level: number;
  top: number;
  height: number;
  collapsed: boolean;
  /** How many of the track's lanes are shown. */
  lanes: number;
  pinned: boolean;
}

/** A row at its place on the screen. */
export interface Placed {
  row: Row;
  y: number;
}

function makeRow(node: TreeNode, level: number, top: number, collapsed: boolean, pinned: boolean): Row {
  const lanes = Math.min(node.track?.lanes ?? 0, collapsed ? 1 : Infinity);
  const tall = node.track?.kind === "counter" ? COUNTER_HEIGHT : lanes * LANE_HEIGHT + 2 * ROW_PADDING;
  return { node, level, top, collapsed, lanes, pinned, height: lanes ? tall : GROUP_HEIGHT };
}

function makeRows(tree: Tree, isCollapsed: (node: TreeNode) => boolean): Row[] {
  const rows: Row[] = [];
  const stack = [tree.roots.values()];
  let top = 0;
  while (stack.length) {
    const node: TreeNode | undefined = stack.at(-1)?.next().value;
    if (!node) {
      stack.pop();
      continue;
    }
    const row = makeRow(node, stack.length - 1, top, isCollapsed(node), false);
    node.place = rows.push(row) - 1;
    top += row.height;
    if (!row.collapsed && node.children.length) stack.push(node.children.values());
  }
  return rows;
}

/** The rows that reach into [top, bottom]. */
export function rowsBetween(rows: Row[], top: number, bottom: number): Row[] {
  const firstPast = (y: number) => {
    let low = 0;
    for (let high = rows.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((rows[middle]?.top ?? 0) <= y) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return rows.slice(Math.max(firstPast(top) - 1, 0), firstPast(bottom)).filter((row) => row.top + row.height > top);
}

export abstract class Layout {
  /** Of the canvas. */
  width = 0;
  height = innerHeight;
  scroll = 0;
  rows: Row[] = [];
  pinnedRows: Row[] = [];
  /** The keys of the nodes that are not as they started. */
  protected toggled = new Set<string>();
  protected pinned: number[] = [];

  constructor(readonly tree: Tree) {}

  abstract changed(): void;

  /** Where the rows that scroll begin. */
  get scrollTop() {
    const last = this.pinnedRows.at(-1);
    return RULER_HEIGHT + (last ? last.top + last.height : 0);
  }

  get contentHeight() {
    const last = this.rows.at(-1);
    return this.scrollTop + (last ? last.top + last.height : 0);
  }

  scrollTo(y: number) {
    this.scroll = clamp(y, 0, Math.max(this.contentHeight - this.height, 0));
    this.changed();
  }

  private isCollapsed = (node: TreeNode) =>
    node.startsCollapsed !== (this.toggled.size > 0 && this.toggled.has(node.key));

  private setCollapsed(node: TreeNode, collapsed: boolean) {
    if (collapsed === node.startsCollapsed) this.toggled.delete(node.key);
    else this.toggled.add(node.key);
  }

  protected layOut() {
    this.rows = makeRows(this.tree, this.isCollapsed);
    this.fit();
  }

  private rowOf(node: TreeNode): Row | undefined {
    const row = this.rows[node.place];
    return row?.node === node ? row : undefined;
  }

  /** The part of the layout that depends on the height and the pins. */
  protected fit() {
    // Pinned tracks share at most half the height; one that does not fit shows its first lane.
    let top = 0;
    this.pinnedRows = this.pinned
      .flatMap((id) => this.tree.byTrack[id] ?? [])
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
    this.fit();
    this.changed();
  }

  /** Opens what hides a lane, and scrolls to it. */
  protected reveal(node: TreeNode, lane: number) {
    if (this.pinnedRows.some((row) => row.node === node && lane < row.lanes)) return;
    if (!this.rowOf(node) || (lane && this.isCollapsed(node))) {
      for (let at = lane ? node : node.parent; at; at = at.parent) this.setCollapsed(at, false);
      this.layOut();
    }
    const y = (this.rowOf(node)?.top ?? 0) + lane * LANE_HEIGHT;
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
    let node = this.tree.byTrack[place.track];
    let row = this.pinnedRows.find((pinned) => pinned.node === node);
    for (; node && !row; node = node.parent) row = this.rowOf(node);
    if (!row) return undefined;
    if (row.node.track?.id !== place.track) return this.yOf(row) + row.height / 2;
    return this.yOf(row) + ROW_PADDING + (Math.min(place.lane, row.lanes - 1) + 0.5) * LANE_HEIGHT;
  }

  rowAt(y: number): Placed | undefined {
    const rows = y < RULER_HEIGHT ? [] : this.placedRows();
    return rows.findLast((placed) => placed.y <= y && y < placed.y + placed.row.height);
  }
}

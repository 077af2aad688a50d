/** The tracks as a tree of ranks, GPUs and processes, and that tree as rows. */
import type { Trace, Track, Tracks } from "../common/api";
import { baseName } from "../common/format";

export const LANE_HEIGHT = 18;
export const ROW_PADDING = 3;
const GROUP_HEIGHT = 26;
const COUNTER_HEIGHT = 36;

/** Past these numbers, the less busy processes start collapsed, and counters get a collapsed group. */
const OPEN_PROCESSES = 6;
const LOOSE_COUNTERS = 6;

export interface TreeNode {
  /** Stands for the node in the URL. */
  key: string;
  label: string;
  detail: string;
  /** Missing for a group. */
  track?: Track;
  parent?: TreeNode;
  children: TreeNode[];
  startsCollapsed: boolean;
}

export interface Tree {
  roots: TreeNode[];
  byTrack: Map<number, TreeNode>;
}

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

function labelOf(track: Track, { threads }: Tracks): [string, string] {
  const thread = track.kind === "thread" ? threads[track.itid ?? -1] : undefined;
  if (thread) {
    const name = track.name ?? thread.name ?? "Thread";
    return [name, thread.tid === null || name.includes(String(thread.tid)) ? "" : String(thread.tid)];
  }
  return [track.name ?? (track.stream === null ? track.kind : `stream ${track.stream}`), ""];
}

/** The groups that a track without a parent is in, outermost first, each as key, label and detail. */
function groupsOf(track: Track, trace: Trace, all: Tracks): [string, string, string][] {
  const groups: [string, string, string][] = [];
  const file = trace.files[track.trace_id ?? -1];
  if (track.rank !== null) groups.push([`r${track.rank}`, `Rank ${track.rank}`, ""]);
  else if (file && trace.files.length > 1) groups.push([`f${file.id}`, baseName(file.path), ""]);
  const gpu = all.gpus[track.gpu_id ?? -1];
  const process = all.processes[track.ipid ?? -1];
  if (gpu) groups.push([`g${gpu.id}`, `GPU ${gpu.device ?? ""}`, gpu.name ?? ""]);
  else if (track.kind === "cpu") groups.push(["cpu", "CPUs", ""]);
  else if (process) groups.push([`p${process.id}`, process.name ?? "Process", String(process.pid ?? "")]);
  return groups;
}

export function* descendants(nodes: TreeNode[]): Generator<TreeNode> {
  const stack = [...nodes].reverse();
  for (let node = stack.pop(); node; node = stack.pop()) {
    yield node;
    for (const child of [...node.children].reverse()) stack.push(child);
  }
}

export const tracksUnder = (node: TreeNode) => [...descendants([node])].flatMap((one) => one.track ?? []);

const isGpu = (node: TreeNode) => /(^|\.)g\d+$/.test(node.key);
const isHardware = (node: TreeNode) => isGpu(node) || node.key.endsWith("cpu");
const isProcess = (node: TreeNode) => /(^|\.)p\d+$/.test(node.key);

/** Puts GPUs first, and keeps a first look short where there are very many processes or counters. */
function tidy(parent: TreeNode) {
  parent.children.sort((a, b) => Number(isGpu(b)) - Number(isGpu(a)));
  const counters = parent.children.filter((node) => node.track?.kind === "counter");
  if (counters.length > LOOSE_COUNTERS && counters.length < parent.children.length) {
    const key = `${parent.key}.counters`;
    const detail = String(counters.length);
    const group: TreeNode = { key, label: "Counters", detail, parent, children: counters, startsCollapsed: true };
    for (const counter of counters) counter.parent = group;
    parent.children = [...parent.children.filter((node) => node.parent !== group), group];
  }
  const weightOf = (node: TreeNode) =>
    tracksUnder(node).reduce((sum, track) => sum + track.events * (track.kind === "frame" ? 1e6 : 1), 0);
  const processes = parent.children.filter(isProcess).map((node) => ({ node, weight: weightOf(node) }));
  if (processes.length > OPEN_PROCESSES) {
    processes.sort((a, b) => b.weight - a.weight);
    const open = processes.slice(0, OPEN_PROCESSES).map(({ node }) => node);
    const rest = parent.children.filter((node) => !isHardware(node) && !open.includes(node));
    parent.children = [...parent.children.filter(isHardware), ...open, ...rest];
    for (const node of rest) node.startsCollapsed ||= !node.track?.lanes;
  }
}

export function buildTree(trace: Trace, all: Tracks): Tree {
  const root: TreeNode = { key: "", label: "", detail: "", children: [], startsCollapsed: false };
  const groups = new Map<string, TreeNode>();
  const byTrack = new Map<number, TreeNode>();
  const needed = new Set<number>();
  for (const track of all.tracks) {
    let id = track.lanes ? track.id : null;
    for (; id !== null && !needed.has(id); id = all.tracks[id]?.parent_id ?? null) needed.add(id);
  }
  for (const track of all.tracks.filter(({ id }) => needed.has(id))) {
    // Parents come first; a track whose parent does not is shown beside it, so that there can be no cycle.
    let parent = byTrack.get(track.parent_id ?? -1) ?? root;
    for (const [part, label, detail] of parent === root ? groupsOf(track, trace, all) : []) {
      const key = parent === root ? part : `${parent.key}.${part}`;
      const group = groups.get(key) ?? { key, label, detail, parent, children: [], startsCollapsed: false };
      if (!groups.has(key)) parent.children.push(group);
      groups.set(key, group);
      parent = group;
    }
    const [label, detail] = labelOf(track, all);
    const startsCollapsed = track.kind === "cpu";
    const node = { key: `t${track.id}`, label, detail, track, parent, children: [], startsCollapsed };
    parent.children.push(node);
    byTrack.set(track.id, node);
  }
  for (const group of [root, ...groups.values()]) tidy(group);
  for (const node of root.children) node.parent = undefined;
  return { roots: root.children, byTrack };
}

export const isCollapsible = (node: TreeNode) => node.children.length > 0 || (node.track?.lanes ?? 0) > 1;

/** "Rank 0 › GPU 0 › stream 7" */
export function pathOf(node: TreeNode | undefined): string {
  const labels = [];
  for (let at = node; at; at = at.parent) labels.unshift(at.label);
  return labels.join(" › ");
}

export function makeRow(node: TreeNode, level: number, top: number, collapsed: boolean, pinned: boolean): Row {
  const lanes = Math.min(node.track?.lanes ?? 0, collapsed ? 1 : Infinity);
  const tall = node.track?.kind === "counter" ? COUNTER_HEIGHT : lanes * LANE_HEIGHT + 2 * ROW_PADDING;
  return { node, level, top, collapsed, lanes, pinned, height: lanes ? tall : GROUP_HEIGHT };
}

export function layOut(tree: Tree, isCollapsed: (node: TreeNode) => boolean): Row[] {
  const rows: Row[] = [];
  const stack = tree.roots.map((node) => ({ node, level: 0 })).reverse();
  let top = 0;
  for (let next = stack.pop(); next; next = stack.pop()) {
    const row = makeRow(next.node, next.level, top, isCollapsed(next.node), false);
    rows.push(row);
    top += row.height;
    for (const node of row.collapsed ? [] : [...next.node.children].reverse()) {
      stack.push({ node, level: next.level + 1 });
    }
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

/** Track ids as the API lists them: "3,7-9". */
export function listTracks(ids: number[]): string {
  const spans: [number, number][] = [];
  for (const id of [...new Set(ids)].sort((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last?.[1] === id - 1) last[1] = id;
    else spans.push([id, id]);
  }
  return spans.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

export function listIncludes(list: string, id: number): boolean {
  return list.split(",").some((span) => {
    const [first = 0, last = first] = span.split("-").map(Number);
    return id >= first && id <= last;
  });
}

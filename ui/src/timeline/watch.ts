import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Timeline } from "./state";

/** Renders the component again after a frame in which any of the values that `read` gives has changed. */
export function useWatch(timeline: Timeline, read: () => unknown[]) {
  const [, setCount] = useState(0);
  const latest = useRef({ read, values: read() });
  latest.current = { read, values: read() };
  useLayoutEffect(
    () =>
      timeline.listen(() => {
        const { values } = latest.current;
        if (latest.current.read().some((value, i) => value !== values[i])) setCount((count) => count + 1);
      }),
    [timeline],
  );
}

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, type Place } from "../common/api";
import { formatCount } from "../common/format";
import { useLoaded } from "../common/hooks";
import { Icon, IconButton } from "../common/widgets";
import type { Timeline } from "./state";
import { useWatch } from "./watch";

interface Found {
  count: number;
  index: number | null;
  match: Place | null;
}

export function Search({ timeline, input }: { timeline: Timeline; input: RefObject<HTMLInputElement | null> }) {
  useWatch(timeline, () => [timeline.search, timeline.wantsMatch]);
  const text = timeline.search;
  const [last, setLast] = useState<Found & { text: string }>();
  const counted = useLoaded(text, async (signal) => (text ? call<Found>("search", { text }, signal) : undefined));
  // Steps are taken one after another, each from where the one before it ended.
  const steps = useRef(Promise.resolve());

  /** Goes on from the selection, or else from the edge of the view. */
  const step = (forward: boolean) => {
    const take = async () => {
      if (!timeline.search) return;
      const place = timeline.details?.place;
      const edge = { start: Math.round(forward ? timeline.from : timeline.to) };
      const cursor = place ? { start: place.start, track: place.track, lane: place.lane } : edge;
      const asked = { text: timeline.search, direction: forward ? "next" : "previous", ...cursor };
      const found = await call<Found>("search", asked);
      if (found.match) await timeline.select(found.match, "follow");
      setLast({ ...found, text: asked.text });
    };
    steps.current = steps.current.then(take).catch(() => setLast(undefined));
  };

  useLayoutEffect(() => {
    if (!timeline.wantsMatch) return;
    timeline.wantsMatch = false;
    step(true);
  });

  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Enter") step(!event.shiftKey);
    if (event.key === "Escape") input.current?.blur();
  };
  const onInput = (value: string) => {
    timeline.search = value;
    timeline.changed();
  };
  const count = counted.value?.count;
  const position = last?.text === text && last.index !== null ? `${formatCount(last.index + 1)} of ` : "";
  const noun = position ? "" : count === 1 ? " match" : " matches";

  return (
    <div class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="text"
        value={text}
        placeholder="Search slices by name"
        aria-label="Search"
        spellcheck={false}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={onKey}
      />
      {text ? (
        <>
          <span class="muted number" role="status">
            {count !== undefined && `${position}${formatCount(count)}${noun}`}
          </span>
          <IconButton icon="up" label="Previous match (Shift+Enter)" onClick={() => step(false)} />
          <IconButton icon="down" label="Next match (Enter)" onClick={() => step(true)} />
          <IconButton icon="close" label="Clear the search" onClick={() => onInput("")} />
        </>
      ) : (
        <kbd>/</kbd>
      )}
    </div>
  );
}

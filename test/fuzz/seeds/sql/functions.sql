SELECT a.id, w.dur, format_dur(self_dur(a.id)) FROM slices_overlapping(0, 9e18) s, ancestors(s.id) a, launched_by(a.id) w WHERE s.id < 40 AND w.name >= 'a' ORDER BY w.dur;

SELECT rank, itid % 2, count(*), sum(dur), percentile(dur, 90) FROM slice WHERE ipid IS NOT 3 AND depth != 2 AND kind != 'other' GROUP BY 1, 2;

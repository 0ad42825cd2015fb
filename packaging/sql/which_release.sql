-- Which release costs the most? The CPU time of all tasks, in percent of one CPU: the mean of each release's captures,
-- and the least and the most among them.
SELECT release, count(*) AS captures, round(avg(percent), 2) AS cpu_percent,
    round(min(percent), 2) AS least, round(max(percent), 2) AS most
FROM (
    SELECT capture, release, 100.0 * sum(value) / max(duration_ns) AS percent
    FROM measures
    WHERE table_name = 'tasks' AND measure = 'cpu_ns' AND duration_ns > 0
    GROUP BY capture, release
) AS each_capture
GROUP BY release
ORDER BY cpu_percent DESC, release;

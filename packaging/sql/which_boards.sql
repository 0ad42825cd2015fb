-- Which boards differ from the rest? Each board's CPU time under a release, in percent of one CPU, beside that of all
-- boards under the same release.
SELECT board, release, captures, round(own, 2) AS cpu_percent, round(usual, 2) AS all_boards,
    round(own - usual, 2) AS excess
FROM (
    SELECT release, board, count(*) AS captures, avg(percent) AS own
    FROM (
        SELECT capture, coalesce(release, '') AS release, board, 100.0 * sum(value) / max(duration_ns) AS percent
        FROM measures
        WHERE table_name = 'tasks' AND measure = 'cpu_ns' AND duration_ns > 0
        GROUP BY capture, release, board
    ) AS each_capture
    GROUP BY release, board
) AS each_board INNER JOIN (
    SELECT release, avg(percent) AS usual
    FROM (
        SELECT capture, coalesce(release, '') AS release, 100.0 * sum(value) / max(duration_ns) AS percent
        FROM measures
        WHERE table_name = 'tasks' AND measure = 'cpu_ns' AND duration_ns > 0
        GROUP BY capture, release
    ) AS each_capture
    GROUP BY release
) AS each_release USING (release)
ORDER BY excess DESC, board, release
LIMIT 20;

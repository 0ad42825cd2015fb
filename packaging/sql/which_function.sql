-- Which function got slower, and in which release? Each function's own CPU time under a release, in percent of one CPU,
-- beside that under all other releases. It needs captures with CPU samples, of two releases at least.
SELECT name, release, round(100.0 * own_ns / release_ns, 2) AS cpu_percent,
    round(100.0 * (function_ns - own_ns) / (fleet_ns - release_ns), 2) AS other_releases,
    round(100.0 * own_ns / release_ns - 100.0 * (function_ns - own_ns) / (fleet_ns - release_ns), 2) AS excess
FROM (
    SELECT name, release, own_ns, function_ns
    FROM (
        SELECT name, release, sum(value) AS own_ns
        FROM measures
        WHERE table_name = 'hot_functions' AND measure = 'self_ns' AND release IS NOT NULL
        GROUP BY name, release
    ) AS in_release INNER JOIN (
        SELECT name, sum(value) AS function_ns
        FROM measures
        WHERE table_name = 'hot_functions' AND measure = 'self_ns' AND release IS NOT NULL
        GROUP BY name
    ) AS in_fleet USING (name)
) AS each_function INNER JOIN (
    -- A capture in which a function has no samples counts too.
    SELECT release, release_ns, fleet_ns
    FROM (
        SELECT release, sum(sampled_ns) AS release_ns FROM captures WHERE release IS NOT NULL GROUP BY release
    ) AS of_release CROSS JOIN (
        SELECT sum(sampled_ns) AS fleet_ns FROM captures WHERE release IS NOT NULL
    ) AS of_fleet
) AS each_release USING (release)
WHERE release_ns > 0 AND fleet_ns > release_ns
ORDER BY excess DESC, name, release
LIMIT 20;

-- The CPU samples of all captures as folded stacks, which `kestrace diff` and `kestrace export` read. Add conditions to
-- choose a release or some boards, and change `weight` for other stacks.
SELECT stack || ' ' || CAST(sum(value) AS TEXT) AS line
FROM stacks
WHERE weight = 'samples'
GROUP BY stack
ORDER BY line;

#!/usr/bin/env bash
# What a screen of `top` costs the workstation, early and late in a long session.
# shellcheck source=test/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# row LABEL KIND COUNT: of the first and the last tenth of the screens.
row() {
	"$TOOLS/../bench/large_capture" "$2" "$3" >large.kes
	"$TOOLS/../bench/replay_top" large.kes >used
	awk -v label="$1" '{ us[NR] = $1; kb[NR] = $2 } END {
		n = int(NR / 10)
		printf "| %s | %d | %.1f ms, %.0f MB | %.1f ms, %.0f MB |\n", label, NR,
			(us[n + 1] - us[1]) / n / 1000, kb[n + 1] * 1.024 / 1000, (us[NR] - us[NR - n]) / n / 1000, kb[NR] * 1.024 / 1000
	}' used
}

echo '| Session | Screens | A screen, and memory: at first | At the end |'
echo '|---|---|---|---|'
row '200,000 switches and wake-ups a second' events 12000000
row '1,000 samples a second, of 1,000 stacks' samples 1200000

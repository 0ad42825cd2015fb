# shellcheck shell=bash
# perf probe as the judge of sites and variables.

# random_specs VMLINUX COUNT: seeded specs of five kinds, about places that llvm-symbolizer names.
random_specs() {
	sample_addresses "$1" "$2" | their_frames "$1" | jq -r '.Symbol |
		select(.[0].Line > 0 and all(.FunctionName != "" and .StartLine > 0) and (.[-1].FileName | endswith(".c"))) |
		(map(select(.FileName | endswith(".c")))[0]) as $own | ($own.FileName | split("/")[-3:] | join("/")) as $file |
		[$own.FunctionName + " $params", "\($file):\($own.Line) $vars", .[-1].FunctionName + "%return $retval",
		 "\($own.FunctionName):\([$own.Line - $own.StartLine, 0] | max) $vars", .[0].FunctionName + " $params"][input_line_number % 5]'
}

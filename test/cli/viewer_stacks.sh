#!/usr/bin/env bash
# The viewer's flame graphs and sources, of samples that were made up for a program that a compiler built.
# shellcheck disable=SC2016 # jq has its own "$"
# shellcheck source=test/support/programs.sh
. "$(dirname "$0")/../support/programs.sh"
# shellcheck source=test/support/viewer.sh
. "$root/test/support/viewer.sh"

mkdir src debug linked
cp "$programs"/{weighed.c,lines.h} src
source=$PWD/src/weighed.c
compile gcc arm64 "$source" -o debug/weighed
at() { echo "1:$(code_of debug/weighed "$1" "$source" "$2")"; }
make_samples debug/weighed >run.kes <<END
10 7 $(at walk own) $(at main main)
5 7 $(at main main)
30 7 $(at walk own) $(at main main)
20 7 $(at walk own) $(at walk recursion) $(at main main)
END

claim "a flame graph has the samples' stacks, and a function leads to its longest streak of them"
serve run.kes --debug-dir debug
ask flame
jq -r '. as $flame | def path: if . == 0 then [] else ($flame.parent[.] | path) + [$flame.functions[$flame.function[.]].name] end;
	.self | keys[] | select($flame.self[.] > 0) | "\(path | join(";")) \($flame.self[.])"' answer >got
same "$(sed 's/.*main/main/' got | sort | xargs)" 'main 5 main;walk 40 main;walk;walk 20'
ask summary
stop_serving
kestrace report --json run.kes | jq -sc 'map(select(.event == "sample").ts) | .[64] - .[15]' >wanted
jq '.tables[] | select(.key == "hot_functions").rows[0].moment | .to - .from' answer >got
same_files got wanted

claim "a function's source is read only from the folders that were given"
ln -s "$source" linked/weighed.c
# source_of ARGUMENT...: asks for the source of walk().
source_of() {
	serve run.kes --debug-dir debug "$@"
	ask 'source?function=walk&module=weighed&weight=samples'
	stop_serving
	holds answer '.[0].files[0].lines | map(select(.total > 0) | [.self, .total]) == [[60, 60], [0, 20]]'
}
source_of --source-dir src
holds answer '.[0].files[0] | .reason == "" and (.lines | map(select(.self == 60))[0].text | endswith("mark: own"))'
source_of
holds answer '.[0].files[0] | (.reason | contains("--source-dir")) and all(.lines[]; .text == null)'
source_of --source-dir linked -v
has server.err 'tried linked/weighed.c'
holds answer '.[0].files[0] | all(.lines[]; .text == null)'

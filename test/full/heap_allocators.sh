#!/usr/bin/env bash
# --heap=1 without a hook, on other allocators than a shared C library's.
# shellcheck source=test/support/heap_uprobes.sh
. "$(dirname "$0")/../support/heap_uprobes.sh"

claim "a stripped static program, with musl and with glibc"
put_musl_program counting "${counting[@]}" -static
counts_exactly ''
put_program counting "$arch" "${counting[@]}" -static
counts_exactly ''

claim "without its debug file, the warning says what is missing"
rm debug/counting
start_counting ''
record_counting 'give record its debug file'
stop_recording run
guest "kill $pid"

claim "an allocator in the program, whose operator new is its own and throws"
"$(triple_of "$arch")-g++" -x c++ "${counting[@]}" "$programs/own_allocator.cc" -rdynamic -static-libstdc++ -static-libgcc -o debug/counting
put_stripped counting "$arch"
counts_exactly ''

claim "jemalloc"
need_extras
"$(triple_of "$arch")-g++" -x c++ "${counting[@]}" -DSLOTS_ON_THE_STACK -o debug/counting
put_stripped counting "$arch"
counts_exactly 'LD_PRELOAD=libjemalloc.so.2'

claim "a program that is run in the place of another"
put_program counting "$arch" "${counting[@]}"
start_counting ''
record_counting 'instructions'
cp debug/counting debug/successor
put_stripped successor "$arch"
tell 'exec /tmp/successor'
eventually grep -q 'successor .* has uprobes' run.err
tell all
stop_recording run
is_exact

claim "a 32-bit program is refused"
put_program counting thumb "${counting[@]}" -static
start_counting ''
record_counting 'it is a 32-bit program'
stop_recording run
guest "kill $pid"

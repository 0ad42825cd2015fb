# Only bench.sh runs these. They are built with the tests, so that they keep compiling.
function(kes_bench name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# It counts with 64-bit atomics, which that processor lacks.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^mips")
  kes_bench(meter kes_base)
endif()
if(KESTRACE_HOST)
  kes_bench(codec_size kes_capture)
  kes_bench(large_capture kes_test_support)
  kes_bench(replay_top kes_cli)
  kes_bench(repeat kes_render)
  kes_bench(slow_line kes_base)
  kes_bench(symbol_speed kes_symbols ${CMAKE_DL_LIBS})
endif()

# Only bench.sh builds these.
function(kes_bench name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

kes_bench(meter kes_base)
if(KESTRACE_HOST)
  kes_bench(codec_size kes_trace)
endif()

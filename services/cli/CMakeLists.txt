kes_library(cli EXCEPT main.c allocations.c)
target_link_libraries(kes_cli PUBLIC kes_probes kes_viewer kes_client PRIVATE dep::cjson)

add_executable(kestrace main.c allocations.c)
foreach(name malloc calloc realloc aligned_alloc strdup strndup)
  target_link_options(kestrace PRIVATE LINKER:--wrap=${name})
endforeach()
target_link_libraries(kestrace PRIVATE kes_cli)
install(TARGETS kestrace COMPONENT host)

# kes_units(FOLDER LIBRARY...): each FOLDER/test_NAME.c is the test unit/NAME.
function(kes_units folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.c)
  foreach(source ${sources})
    get_filename_component(program ${source} NAME_WE)
    string(REPLACE test_ unit/ name ${program})
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE ${ARGN} kes_test_support dep::cmocka)
    add_test(NAME ${name} COMMAND ${program})
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
  endforeach()
endfunction()

# These also run on the boards.
kes_units(device kes_daemon)
add_library(kes_fake_host STATIC plugins/fake_host.c)
target_link_libraries(kes_fake_host PUBLIC kes_plugin_common)
# libunwind needs liblzma, which a cross linker does not find by itself.
kes_units(plugins kes_fake_host kes_ftrace kes_cpu kes_stats kes_logs kes_heap -Wl,--allow-shlib-undefined)
target_sources(test_real_stacks PRIVATE plugins/varied_stacks.c)
target_compile_options(test_real_stacks PRIVATE -O2 -fomit-frame-pointer -funwind-tables)
# Neither unwinder can follow the stub that arm64 binds lazily through.
target_link_libraries(test_real_stacks PRIVATE dep::unwind -Wl,-z,now -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc)

if(KESTRACE_HOST)
  kes_units(host kes_cli dep::cjson dep::zlib)
  target_link_libraries(test_heap_hook PRIVATE kes_heap kes_fake_host)
  target_compile_definitions(test_heap_hook PRIVATE HOOK_PATH="$<TARGET_FILE:kestrace-heap>")
  add_dependencies(test_heap_hook kestrace-heap)
endif()

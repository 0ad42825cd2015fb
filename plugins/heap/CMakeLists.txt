add_subdirectory(hook)
kes_plugin(heap hook)
find_package(Threads REQUIRED)
target_link_libraries(kes_heap PUBLIC kes_sampling Threads::Threads)

set(image ${CMAKE_CURRENT_BINARY_DIR}/hook/libkestrace-heap-stripped.so)
add_dependencies(kes_heap kestrace-heap-stripped)
set_source_files_properties(hook_file.c PROPERTIES OBJECT_DEPENDS ${image} COMPILE_OPTIONS -fno-lto
  COMPILE_DEFINITIONS "KES_HOOK_IMAGE=\"${image}\";KES_PLUGIN_DIR_FROM_BIN=\"${KES_PLUGIN_DIR_FROM_BIN}\"")

kes_library(plugin_common)
target_include_directories(kes_plugin_common PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(kes_plugin_common PUBLIC kes_arch kes_kernel)

# kes_plugin(NAME [FOLDER...]) makes the library kes_NAME of the files but plugin.c and those folders. From that and
# plugin.c it makes NAME.so, and kes_NAME_builtin for kestraced-static.
function(kes_plugin name)
  kes_library(${name} EXCEPT plugin.c ${ARGN})
  target_link_libraries(kes_${name} PUBLIC kes_plugin_common)

  if(NOT KESTRACE_STATIC STREQUAL ONLY)
    add_library(${name} MODULE plugin.c)
    set_target_properties(${name} PROPERTIES PREFIX "")
    target_link_libraries(${name} PRIVATE kes_${name})
    install(TARGETS ${name} DESTINATION ${KES_PLUGIN_DIR} COMPONENT device)
  endif()

  add_library(kes_${name}_builtin STATIC plugin.c)
  target_compile_definitions(kes_${name}_builtin PRIVATE KES_PLUGIN_SYMBOL=kes_builtin_${name})
  target_link_libraries(kes_${name}_builtin PUBLIC kes_${name})
endfunction()

# kes_embed(TARGET FILE): compiles a text file in. NAME.EXT becomes the array kes_NAME in NAME.h.
function(kes_embed target file)
  get_filename_component(name ${file} NAME_WE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${name}.h CONTENT "static const unsigned char kes_${name}[] = { ${bytes} };\n")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

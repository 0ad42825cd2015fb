# Sets RESULT to FILE's bytes as a C initialiser's, and has CMake run again when the file changes.
function(kes_file_bytes result file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(${result} "${bytes}" PARENT_SCOPE)
endfunction()

# kes_embed(TARGET FILE): compiles a text file in. NAME.EXT becomes the array kes_NAME in NAME.h.
function(kes_embed target file)
  get_filename_component(name ${file} NAME_WE)
  kes_file_bytes(bytes ${file})
  file(CONFIGURE OUTPUT ${name}.h CONTENT "static const unsigned char kes_${name}[] = { ${bytes} };\n")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# kes_embed_folder(TARGET FOLDER GLOB...): compiles in the text files below FOLDER that match. FOLDER_files.h
# has the array kes_FOLDER_files of their paths and texts, which ends with a null path.
function(kes_embed_folder target folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  file(GLOB_RECURSE paths RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} CONFIGURE_DEPENDS ${ARGN})
  set(text "static const struct { const char *path; const unsigned char *text; } kes_${folder}_files[] = {\n")
  foreach(path ${paths})
    kes_file_bytes(bytes ${folder}/${path})
    string(APPEND text "{ \"${path}\", (const unsigned char[]){ ${bytes} 0 } },\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}_files.h CONTENT "${text}{ 0, 0 } };\n")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

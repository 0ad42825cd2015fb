# kes_library(NAME [EXCEPT FILE_OR_FOLDER...]): the static library kes_NAME, of every C file in and below the current folder.
function(kes_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
  foreach(left_out ${arg_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "^${left_out}(/|$)")
  endforeach()
  add_library(kes_${name} STATIC ${sources})
endfunction()

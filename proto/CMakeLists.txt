find_program(KES_PROTOC protoc REQUIRED)
find_program(KES_PROTOC_GEN_C protoc-gen-c REQUIRED)

# kes_proto_library(TARGET NAME...) compiles NAME.proto, from the calling folder.
function(kes_proto_library target)
  list(TRANSFORM ARGN APPEND .proto OUTPUT_VARIABLE schemas)
  list(TRANSFORM ARGN APPEND .pb-c.c OUTPUT_VARIABLE sources)
  list(TRANSFORM ARGN APPEND .pb-c.h OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND ${KES_PROTOC} --plugin=${KES_PROTOC_GEN_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} ${schemas}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${schemas})
  add_library(${target} STATIC ${sources} ${headers})
  target_compile_options(${target} PRIVATE -w)
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC dep::protobuf)
endfunction()

kes_proto_library(kes_proto config cpu ftrace heap hiprofiler kallsyms logs packet perfetto_config probe sample_outline session tasks tracks worker)

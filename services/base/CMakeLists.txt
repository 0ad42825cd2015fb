add_library(kes_base STATIC
  buf.c build_id.c cpu_list.c error.c escape.c file.c map.c options.c pool.c proto_writer.c replacement.c
  signals.c str.c suggest.c text_file.c units.c vec.c)
target_include_directories(kes_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/services)

add_library(kes_wire STATIC
  address.c capture_file.c config.c crc32.c frame.c frame_reader.c frame_writer.c hiprofiler.c key.c line.c
  line_chunk.c link.c message_binary.c message_field.c message_print.c message_text.c)
target_link_libraries(kes_wire PUBLIC kes_base kes_proto dep::zstd)
if(KESTRACE_TLS)
  target_sources(kes_wire PRIVATE tls.c)
  target_link_libraries(kes_wire PUBLIC dep::mbedtls)
else()
  target_sources(kes_wire PRIVATE tls_absent.c)
endif()

add_library(kes_input STATIC input.c lines.c)
target_link_libraries(kes_input PUBLIC kes_base PRIVATE dep::zlib dep::lzma dep::zstd)

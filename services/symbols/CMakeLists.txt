add_library(kes_symbols STATIC kernel_symbols.c)
target_link_libraries(kes_symbols PUBLIC kes_kernel)

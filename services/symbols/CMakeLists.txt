add_library(kes_symbols STATIC
  address_index.c binary.c debug_file.c debuginfod.c dwarf_frames.c dwarf_units.c elf_file.c elf_symbols.c
  file_index.c hunt.c jit_map.c kernel_files.c kernel_symbols.c line_table.c location.c lookup.c module_loads.c
  names.c paths.c plt.c process.c resolver.c search.c source_files.c spaces.c stored_places.c unwind.c)
target_link_libraries(kes_symbols PUBLIC kes_input kes_kernel dep::elfutils
                      PRIVATE dep::debuginfod dep::iberty dep::zlib ${CMAKE_DL_LIBS})

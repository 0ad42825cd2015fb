# The hook links with no C library, so that one build serves them all.
include(CheckCCompilerFlag)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(kes_hook_objects OBJECT ${sources})
target_include_directories(kes_hook_objects PRIVATE ${PROJECT_SOURCE_DIR}/plugins ${PROJECT_SOURCE_DIR}/services)
target_compile_options(kes_hook_objects PRIVATE -O2 -ffreestanding -fno-stack-protector -fno-sanitize=all -fno-lto
                       -funwind-tables -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE)
# Otherwise arm64's atomics are calls into libgcc, which needs glibc.
check_c_compiler_flag("-Werror -mno-outline-atomics" KES_HAS_INLINE_ATOMICS)
if(KES_HAS_INLINE_ATOMICS)
  target_compile_options(kes_hook_objects PRIVATE -mno-outline-atomics)
endif()
# Some entries take three words, whatever their callers pass. On i386 those are on the stack, where a tail call would overwrite them.
include(CheckSymbolExists)
check_symbol_exists(__i386__ stddef.h KES_IS_I386)
if(KES_IS_I386)
  target_compile_options(kes_hook_objects PRIVATE -fno-optimize-sibling-calls)
endif()

# The second is the copy that the plugin carries. RELRO would pad each to the largest page size.
foreach(name kestrace-heap kestrace-heap-stripped)
  add_library(${name} MODULE $<TARGET_OBJECTS:kes_hook_objects>)
  target_link_options(${name} PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,now,-z,nodelete,-z,norelro,--eh-frame-hdr)
  target_link_libraries(${name} PRIVATE gcc)
endforeach()
target_link_options(kestrace-heap-stripped PRIVATE -s)
if(NOT KESTRACE_STATIC STREQUAL ONLY)
  install(TARGETS kestrace-heap DESTINATION ${KES_PLUGIN_DIR} COMPONENT device)
endif()

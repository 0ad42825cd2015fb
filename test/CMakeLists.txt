include_directories(${CMAKE_CURRENT_SOURCE_DIR})
add_library(kes_test_support STATIC support/board_model.c support/capture.c support/heap.c support/packets.c
            support/pages.c support/recording.c support/system_calls.c)
target_link_libraries(kes_test_support PUBLIC kes_kernel kes_transport kes_config)

add_subdirectory(unit)
add_subdirectory(tools)
add_subdirectory(bench)
if(NOT KESTRACE_HOST)
  return()
endif()

# kes_script(NAME LABEL SCRIPT [VARIABLE=VALUE...]) runs against the installed programs.
function(kes_script name label script)
  add_test(NAME ${name} COMMAND bash ${PROJECT_SOURCE_DIR}/test/${script})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "PREFIX=${CMAKE_INSTALL_PREFIX};TOOLS=${PROJECT_BINARY_DIR}/test/tools;${ARGN}")
endfunction()

# kes_scripts(FOLDER NAME...): each FOLDER/NAME.sh is the test FOLDER/NAME, with the label FOLDER.
function(kes_scripts folder)
  foreach(name ${ARGN})
    kes_script(${folder}/${name} ${folder} ${folder}/${name}.sh)
  endforeach()
endfunction()

file(GLOB cli_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cli CONFIGURE_DEPENDS cli/*.sh)
list(TRANSFORM cli_tests REPLACE "[.]sh$" "")
list(REMOVE_ITEM cli_tests damage install no_memory)
kes_scripts(cli ${cli_tests})
kes_scripts(extra formats kallsyms old_kernels pages text trace_dat views)
add_subdirectory(fuzz)

if(KESTRACE_SANITIZE)
  return()
endif()
kes_script(cli/install cli cli/install.sh OBJECTS=${PROJECT_BINARY_DIR})
kes_scripts(cli damage no_memory)
kes_scripts(scripts cache checks recipes)
kes_scripts(manual on_host)
foreach(claims timeline panels files several)
  kes_script(browser/${claims} browser browser/run.sh CLAIMS=${claims})
endforeach()

set(installed INSTALLED=${CMAKE_CURRENT_BINARY_DIR}/installed)
foreach(name adb debian13 fleet_clickhouse fleet_duckdb i386 large_files perf_probe riscv_modules silence slow_output
             vmlinux)
  kes_script(full/${name} full-host full/${name}.sh)
endforeach()
kes_script(full/debian13_boards full-debian13 full/debian13_boards.sh)
kes_script(full/packages full-packages full/packages.sh ${installed})
set_tests_properties(full/i386 full/perf_probe full/silence full/vmlinux full/packages
                     PROPERTIES TIMEOUT 3000)
set_tests_properties(full/debian13 PROPERTIES TIMEOUT 10000)
set_tests_properties(full/debian13_boards PROPERTIES TIMEOUT 3000 RESOURCE_LOCK qemu)
set_tests_properties(full/packages PROPERTIES FIXTURES_SETUP packages)

add_subdirectory(guest)

# What is installed beside the programs and plugins, by component: device, host or development.
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES kestraced.service DESTINATION ${KESTRACE_SYSTEMD_DIR} COMPONENT device)
install(PROGRAMS S90kestraced DESTINATION ${data}/kestrace COMPONENT device)

# The pkg-config file and the CMake package find the prefix from their own place, so it may move.
include(CMakePackageConfigHelpers)
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH include_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH plugins_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR}/kestrace)
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kestrace)
configure_file(kestrace.pc.in kestrace.pc @ONLY)
configure_package_config_file(kestrace-config.cmake.in kestrace-config.cmake INSTALL_DESTINATION ${package_dir}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR KES_PLUGIN_DIR NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(kestrace-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
set(made ${CMAKE_CURRENT_BINARY_DIR})
install(DIRECTORY ../include/kestrace DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT development)
install(FILES ${made}/kestrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
install(FILES ${made}/kestrace-config.cmake ${made}/kestrace-config-version.cmake DESTINATION ${package_dir}
        COMPONENT development)
install(FILES ../plugins/example/example.c DESTINATION ${data}/kestrace COMPONENT development)

# A program's pages come from its own --help, so only where it can run.
function(kes_manual program section component)
  if(CMAKE_CROSSCOMPILING OR KESTRACE_SANITIZE OR NOT TARGET ${program})
    return()
  endif()
  add_custom_command(
    OUTPUT man${section}/${program}.${section}
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh $<TARGET_FILE:${program}> ${section} man${section}
    DEPENDS ${program} manual.sh manual.awk
    VERBATIM)
  add_custom_target(${program}_manual ALL DEPENDS man${section}/${program}.${section})
  install(DIRECTORY ${made}/man${section} DESTINATION ${CMAKE_INSTALL_MANDIR} COMPONENT ${component})
endfunction()

kes_manual(kestraced 8 device)
if(NOT KESTRACE_HOST)
  return()
endif()
kes_manual(kestrace 1 host)
foreach(program kestrace kestraced)
  install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME ${program} COMPONENT host)
endforeach()
install(DIRECTORY sql DESTINATION ${data}/kestrace COMPONENT host)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT host)
install(DIRECTORY ../docs ../proto DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT host PATTERN CMakeLists.txt EXCLUDE)
# The pages link to these.
install(DIRECTORY ../include DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT host)
install(FILES ../plugins/example/example.c DESTINATION ${CMAKE_INSTALL_DOCDIR}/plugins/example COMPONENT host)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${PROJECT_DESCRIPTION})
set(CPACK_PACKAGE_DESCRIPTION "Records ftrace events, probes, CPU samples and counters on a device, and reads them
on the workstation. It includes the static agents that it copies to a device.")
set(CPACK_PACKAGE_CONTACT "The kestrace maintainers")
set(CPACK_ARCHIVE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_FILE_NAME ${CPACK_ARCHIVE_FILE_NAME})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client, libdebuginfod1")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

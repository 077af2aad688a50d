# The shared library, what `cmake --install` gives, and CPack's packages.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(tracelith_shared SHARED $<TARGET_OBJECTS:tracelith_objects>)
target_link_libraries(tracelith_shared PRIVATE ${TL_LIBRARY_DEPENDENCIES})
target_include_directories(tracelith_shared INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The interface only grows, so the name that programs link against never changes.
set_target_properties(tracelith_shared PROPERTIES
    OUTPUT_NAME tracelith EXPORT_NAME tracelith VERSION ${PROJECT_VERSION} SOVERSION 0)
# Dependencies from outside the system's folders, such as a conda environment's, are found after installation too.
set_target_properties(tracelith tracelith_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# ---- What a program that links the static library must add ----

set(static_flags "")
foreach(dependency IN LISTS TL_LIBRARY_DEPENDENCIES)
    if(dependency MATCHES "^PkgConfig::(.*)")
        list(APPEND static_flags ${${CMAKE_MATCH_1}_LDFLAGS})
    elseif(dependency STREQUAL "Threads::Threads")
        list(APPEND static_flags -pthread)
    elseif(IS_ABSOLUTE ${dependency})
        list(APPEND static_flags ${dependency})
    else()
        list(APPEND static_flags -l${dependency})
    endif()
endforeach()
list(JOIN static_flags " " static_flags_text)

# ---- The CMake package and the pkg-config file; both find the rest relative to themselves ----

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tracelith)
set(made ${PROJECT_BINARY_DIR}/packaging)
configure_package_config_file(packaging/tracelithConfig.cmake.in ${made}/tracelithConfig.cmake.in
    INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${made}/tracelithConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/tracelith.pc.in ${made}/tracelith.pc.in @ONLY)
foreach(name tracelithConfig.cmake tracelith.pc)
    file(GENERATE OUTPUT ${made}/${name} INPUT ${made}/${name}.in)
endforeach()

# ---- The manual page, from the program's own --help ----

set(runnable "")
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    set(runnable ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tracelith>)
endif()
add_custom_command(OUTPUT ${made}/tracelith.1
    COMMAND ${CMAKE_COMMAND} "-DPROGRAM=${runnable}" -DVERSION=${PROJECT_VERSION} -DOUTPUT=${made}/tracelith.1
            -P ${PROJECT_SOURCE_DIR}/packaging/ManualPage.cmake
    DEPENDS tracelith packaging/ManualPage.cmake packaging/tracelith.1.in VERBATIM)
add_custom_target(tracelith_manual ALL DEPENDS ${made}/tracelith.1)

install(TARGETS tracelith tracelith_static)
install(TARGETS tracelith_shared EXPORT tracelithTargets)
install(EXPORT tracelithTargets NAMESPACE tracelith:: DESTINATION ${package_folder})
install(FILES ${made}/tracelithConfig.cmake ${made}/tracelithConfigVersion.cmake DESTINATION ${package_folder})
install(FILES ${made}/tracelith.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES include/tracelith.h TYPE INCLUDE)
install(FILES ${made}/tracelith.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/tracelith.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME tracelith)
install(FILES packaging/tracelith.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _tracelith)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ TYPE DOC OPTIONAL)
install(DIRECTORY third_party/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/third_party PATTERN *.cmake EXCLUDE)

# ---- CPack ----

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The Tracelith project")
set(CPACK_PACKAGE_DESCRIPTION "Loads traces from PyTorch, Nsight Systems, ROCm, Perfetto and other profilers,
and answers SQL queries and built-in analyses on them. Includes the C library.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PACKAGE_FILE_NAME tracelith-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/packaging/PerGenerator.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsqlite3-0 (>= 3.40), libmicrohttpd12 (>= 0.9.71)")
include(CPack)

# Read by CPack once for each kind of package. Debian's zsh looks for packages' completions in a folder of its own.
if(CPACK_GENERATOR STREQUAL "DEB")
    set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
endif()

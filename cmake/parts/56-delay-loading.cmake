# The program's start without the libraries that few runs need. It is a library of its own, so that the one static file
# can do without it.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    return()
endif()
add_library(tracelith_delay_loading OBJECT packaging/delay_loading.c)
target_link_libraries(tracelith_delay_loading PRIVATE PkgConfig::ARCHIVE PkgConfig::MICROHTTPD ${CMAKE_DL_LIBS})
target_link_libraries(tracelith PRIVATE tracelith_delay_loading)
target_link_options(tracelith PRIVATE LINKER:--as-needed)

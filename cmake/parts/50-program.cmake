# The program. Each src/shell/cmd_NAME.c is a command.
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
file(GLOB shell_sources CONFIGURE_DEPENDS src/shell/*.c)

# The output formats need no trace, so the C tests link them too.
set(printing_sources escape print table units writer)
list(TRANSFORM printing_sources REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/shell/\\0.c")
list(REMOVE_ITEM shell_sources ${printing_sources})
add_library(tracelith_printing STATIC ${printing_sources})
target_link_libraries(tracelith_printing PUBLIC tracelith_static)
list(APPEND TL_TEST_LIBRARIES tracelith_printing)

tl_generate_registry(commands.inc "src/shell/cmd_*.c" "cmd_(.*)" TL_COMMAND)
add_executable(tracelith ${shell_sources})
target_link_libraries(tracelith PRIVATE tracelith_printing PkgConfig::EDIT)

# Files that the build writes for the compiler to include.
set(TL_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

# Writes OUTPUT with a line `MACRO(name)` for each file that PATTERN finds. `name` is what the first group of
# NAME_REGEX takes from the file's name. So adding a file is all that it takes to register a format or a command.
function(tl_generate_registry output pattern name_regex macro)
    file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
    set(lines "")
    foreach(file IN LISTS files)
        get_filename_component(stem ${file} NAME_WE)
        string(REGEX REPLACE "^${name_regex}$" "\\1" name ${stem})
        string(APPEND lines "${macro}(${name})\n")
    endforeach()
    file(CONFIGURE OUTPUT ${TL_GENERATED_DIR}/${output} CONTENT "${lines}" @ONLY)
endfunction()

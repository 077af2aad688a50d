# Tests of the program as people run it. Each test/cli/test_NAME.py is the CTest test cli.NAME, and needs nothing but
# Python's own library.
if(NOT TL_TESTS OR NOT TARGET tracelith)
    return()
endif()
find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
    message(STATUS "No Python 3: the tests of the program are left out")
    return()
endif()
file(GLOB scripts CONFIGURE_DEPENDS test/cli/test_*.py)
if(TL_SANITIZE)
    list(FILTER scripts EXCLUDE REGEX /test_install.py$) # a sanitized library is not for installing
    list(FILTER scripts EXCLUDE REGEX /test_memory_cap.py$) # a sanitizer's shadow memory passes any cap
endif()
foreach(script IN LISTS scripts)
    get_filename_component(module ${script} NAME_WE)
    string(REPLACE "test_" "cli." name ${module})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B runner.py ${module}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/test/cli)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT TRACELITH=$<TARGET_FILE:tracelith> TIMEOUT 900 LABELS cli
                         SKIP_REGULAR_EXPRESSION "${TL_SOME_SKIPPED}")
endforeach()

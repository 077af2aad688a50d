# tracelith_failing is the program's own objects, with the allocator wrapped by the linker (test/shell/failing).
# test/cli/test_allocations.py runs it.
if(NOT TL_TESTS OR NOT TARGET tracelith OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    return()
endif()
add_executable(tracelith_failing test/shell/failing/allocator.c test/shell/failing/driver.c
               $<TARGET_OBJECTS:tracelith>)
target_link_libraries(tracelith_failing PRIVATE $<TARGET_PROPERTY:tracelith,LINK_LIBRARIES>)
foreach(name main malloc calloc realloc free tl_open tl_connect nanosleep)
    target_link_options(tracelith_failing PRIVATE LINKER:--wrap=${name})
endforeach()

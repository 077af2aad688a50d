cmake_minimum_required(VERSION 3.21)
project(top_kernels LANGUAGES C)

find_package(tracelith 0.1 REQUIRED)

add_executable(top_kernels top_kernels.c)
target_link_libraries(top_kernels PRIVATE tracelith::tracelith)

add_executable(top_kernels_static top_kernels.c)
target_link_libraries(top_kernels_static PRIVATE tracelith::static)

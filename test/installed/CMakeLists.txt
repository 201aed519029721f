# A user's project, which scripts/check-install builds against an installation.
cmake_minimum_required(VERSION 3.16)
project(installed CXX)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_CXX_EXTENSIONS OFF)

if(FORTRAN_PROGRAM)
    enable_language(Fortran)
    find_package(Weft 0.2 REQUIRED COMPONENTS fortran)
    add_executable(fortran "${FORTRAN_PROGRAM}")
    target_link_libraries(fortran Weft::fortran)
endif()

find_package(Weft 0.2 REQUIRED)
add_executable(cxx trace.cpp)
target_link_libraries(cxx Weft::weft)

file(READ ../../README.md readme)
string(REGEX MATCH "```c\n([^`]+)```" block "${readme}")
if(NOT block)
    message(FATAL_ERROR "README.md has no C code block")
endif()
file(WRITE "${CMAKE_BINARY_DIR}/readme.inc" "${CMAKE_MATCH_1}")
target_sources(cxx PRIVATE readme.cpp)
target_include_directories(cxx PRIVATE "${CMAKE_BINARY_DIR}")

# Treating Weft's headers as system headers would suppress their warnings.
set_target_properties(cxx PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
target_include_directories(cxx SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
target_compile_options(cxx PRIVATE -Wall -Wextra -Wpedantic -Werror)

cmake_minimum_required(VERSION 3.18...3.31)
project(pcabench LANGUAGES CXX)

option(PCABENCH_WERROR "Treat compiler warnings as errors" OFF)
option(PCABENCH_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR MSVC)
  message(FATAL_ERROR "The solver needs the vector extensions of GCC or Clang.")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Optimising the bindings hard would only slow the install.
add_compile_options(-O1)
if(PCABENCH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
else()
  set(optimise -O3)
endif()
set(warnings -Wall -Wextra -Wpedantic $<$<BOOL:${PCABENCH_WERROR}>:-Werror>)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS native/module.cpp)
target_compile_options(_native PRIVATE ${warnings})

function(add_build name vector_bytes)
  add_library(${name} STATIC native/build.cpp)
  target_compile_definitions(
    ${name} PRIVATE BUILD_NAMESPACE=${name} BUILD_NAME=${name}_build VECTOR_BYTES=${vector_bytes})
  target_compile_options(${name} PRIVATE ${warnings} ${optimise} -ffp-contract=fast ${ARGN})
  target_link_libraries(_native PRIVATE ${name})
endfunction()

# Narrowest first: the linker keeps the first copy of a standard-library template, and every
# build that calls it must be able to run it. .ci/check_vector_widths.py holds the result to that.
add_build(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm")
  add_build(avx2 32 -mavx2 -mfma)
  add_build(avx512 64 -mavx512f -mavx512dq -mfma -mprefer-vector-width=512)
  target_compile_definitions(_native PRIVATE WIDE_BUILDS)
endif()

# An editable install imports the package from the checkout, so the module goes there.
if(SKBUILD_STATE STREQUAL "editable")
  install(TARGETS _native LIBRARY DESTINATION ${PROJECT_SOURCE_DIR}/pcabench/models/svm)
else()
  install(TARGETS _native LIBRARY DESTINATION pcabench/models/svm)
endif()

cmake_minimum_required(VERSION 3.28)
project(ortdiag VERSION 0.1.0 LANGUAGES CXX)

option(ORTDIAG_TESTS "Build the tests" ON)
option(ORTDIAG_UNITY "Compile each folder as one file: far quicker from cold, and slower after a small change" OFF)
option(ORTDIAG_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)

# Programs find their libraries in lib/ beside them, in the build tree as in a bundle.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Aggregates here leave trailing members to their defaults on purpose.
set(ORTDIAG_WARNINGS -Wall -Wextra -Wno-missing-field-initializers)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${ORTDIAG_WARNINGS}>")

if(ORTDIAG_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
add_subdirectory(src)
foreach(script check_onnxruntime.py find_onnxruntime.py)
  configure_file(src/system/${script} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} COPYONLY)
endforeach()
file(GLOB_RECURSE recorder RELATIVE ${PROJECT_SOURCE_DIR}/src/python CONFIGURE_DEPENDS src/python/recorder/*.py)
foreach(script IN LISTS recorder)
  configure_file(src/python/${script} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${script} COPYONLY)
endforeach()
include(cmake/install.cmake)
if(ORTDIAG_TESTS)
  enable_testing()
  add_subdirectory(tests)
  # Never built. It shows clang-tidy the fuzzer's sources, which tests/fuzz builds with clang.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL tests/fuzz/readers.cpp tests/fuzz/mutators.cpp)
  target_include_directories(fuzz_sources PRIVATE src)
  target_link_libraries(fuzz_sources PRIVATE ortdiag_jobs ONNX::onnx nlohmann_json::nlohmann_json)
endif()

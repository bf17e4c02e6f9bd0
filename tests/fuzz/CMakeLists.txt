# A project of its own, since libFuzzer needs clang. The readers are compiled again, with coverage and sanitizers; whatever
# else they call comes from the ordinary build.
cmake_minimum_required(VERSION 3.28)
project(ortdiag_fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Boost REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(miniz REQUIRED)
find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(readers core/dtype core/encoding core/shape core/tensor core/text
            graph/files/read_model graph/files/check_model graph/files/sort_nodes graph/files/external_data
            graph/files/unique_names graph/files/walk graph/files/model graph/files/index_graph graph/files/proto
            graph/files/tensor_file graph/graph graph/constant graph/shapes/*
            cli/input_flags inputs/input_shapes inputs/assumed_dims timeline/*event* timeline/breakdown
            engines/ort_profile/* observation/latency jobs/compare report/read_json report/field
            report/json report/report report/terminal report/page report/markdown* report/chrome_trace)
list(TRANSFORM readers REPLACE .+ ${root}/src/\\0.cpp)
file(GLOB sources CONFIGURE_DEPENDS *.cpp ${readers})
file(GLOB rest ${ORTDIAG_BUILD}/src/libortdiag_*.a)

add_executable(fuzz ${sources})
target_include_directories(fuzz PRIVATE ${root}/include ${root}/src ${ORTDIAG_BUILD}/src/generated)
target_link_libraries(fuzz PRIVATE -Wl,--start-group ${rest} -Wl,--end-group ONNX::onnx ONNX::onnx_proto
                                   protobuf::libprotobuf Boost::headers fmt::fmt simdjson::simdjson miniz::miniz)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
# The libraries were built by g++, whose names for some templates clang stopped using at version 18.
target_compile_options(fuzz PRIVATE ${sanitizers} -gline-tables-only -fclang-abi-compat=17 -D_GLIBCXX_ASSERTIONS -DNDEBUG)
# A folder that was compiled as one file brings a second copy of its readers. The first, which is ours, is kept.
target_link_options(fuzz PRIVATE ${sanitizers} LINKER:--allow-multiple-definition)
target_precompile_headers(fuzz PRIVATE <onnx/onnx_pb.h> <fmt/ranges.h> <filesystem> <fstream> <ranges> <unordered_map>)
set_source_files_properties(mutators.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all SKIP_PRECOMPILE_HEADERS ON)

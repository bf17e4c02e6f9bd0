# One static library for each folder. What it links is what it may use.
function(ortdiag_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/${name}/shim/")
  add_library(ortdiag_${name} STATIC ${sources})
  target_include_directories(ortdiag_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(ortdiag_${name} ${ARGN})
  set_target_properties(ortdiag_${name} PROPERTIES UNITY_BUILD ${ORTDIAG_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

ortdiag_library(core PUBLIC fmt::fmt ${CMAKE_DL_LIBS})
ortdiag_library(backend PUBLIC ortdiag_core)
ortdiag_library(graph PUBLIC ortdiag_core Boost::headers
                PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf miniz::miniz)
ortdiag_library(inputs PUBLIC ortdiag_graph ortdiag_backend PRIVATE nlohmann_json::nlohmann_json)
ortdiag_library(placement PUBLIC ortdiag_inputs)
ortdiag_library(timeline PUBLIC ortdiag_placement PRIVATE simdjson::simdjson)
ortdiag_library(observation PUBLIC ortdiag_placement ortdiag_timeline)
ortdiag_library(runtime PUBLIC ortdiag_placement ortdiag_timeline)
ortdiag_library(system PUBLIC ortdiag_runtime)
ortdiag_library(engines PUBLIC ortdiag_observation ortdiag_system PRIVATE nlohmann_json::nlohmann_json)
ortdiag_library(passes PUBLIC ortdiag_placement)
ortdiag_library(findings PUBLIC ortdiag_observation ortdiag_passes)
ortdiag_library(changes PUBLIC ortdiag_findings)
ortdiag_library(report PUBLIC ortdiag_changes PRIVATE nlohmann_json::nlohmann_json)
ortdiag_library(verify PUBLIC ortdiag_engines ortdiag_report)
ortdiag_library(jobs PUBLIC ortdiag_verify PRIVATE nlohmann_json::nlohmann_json)
ortdiag_library(cli PUBLIC ortdiag_jobs PRIVATE CLI11::CLI11)
target_compile_definitions(ortdiag_jobs PRIVATE ORTDIAG_VERSION="${PROJECT_VERSION}")

target_include_directories(ortdiag_runtime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR} ${NVTX_INCLUDE_DIR})
add_library(ortdiag_provider MODULE runtime/shim/shim.cpp)
add_dependencies(ortdiag_runtime ortdiag_provider)

add_subdirectory(runner)
add_dependencies(ortdiag_engines ortdiag_runner)

add_executable(ortdiag main.cpp)
target_link_libraries(ortdiag PRIVATE ortdiag_cli)
# The program, with all that it may load.
add_custom_target(program DEPENDS ortdiag)

include(${PROJECT_SOURCE_DIR}/cmake/kernel_tables.cmake)
ortdiag_embed_kernel_tables(ortdiag_placement)

include(${PROJECT_SOURCE_DIR}/cmake/page.cmake)

if(ORTDIAG_HAS_CUDA)
  # Whatever loads it supplies CUPTI.
  ortdiag_library(trace PUBLIC ortdiag_backend)
  target_include_directories(ortdiag_trace SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS}
                             $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
  add_library(ortdiag_trace_module MODULE trace/shim/entry.cpp backend/trace.cpp $<TARGET_OBJECTS:ortdiag_trace>)
  target_include_directories(ortdiag_trace_module SYSTEM PRIVATE $<TARGET_PROPERTY:ortdiag_trace,INCLUDE_DIRECTORIES>)
  target_link_libraries(ortdiag_trace_module PRIVATE nlohmann_json::nlohmann_json)
  # A recorded program may have loaded an older C++ library, so this one carries its own.
  target_link_options(ortdiag_trace_module PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/trace/shim/exports.map)
  set_target_properties(ortdiag_trace_module PROPERTIES OUTPUT_NAME ortdiag_trace)
  add_subdirectory(cuda)
  add_dependencies(program ortdiag_cuda ortdiag_trace_module)
endif()

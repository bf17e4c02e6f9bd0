find_package(doctest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${sources})
target_compile_options(test_support PUBLIC -O0) # Optimizing the tests takes longer than it saves.
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC ortdiag_jobs doctest::doctest nlohmann_json::nlohmann_json)

# The tests find the sample models beside them, here as in a bundle.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/sample_models ${PROJECT_BINARY_DIR}/sample_models SYMBOLIC)
set(node_tests ONNX_NODE_TESTS=${Python_SITEARCH}/onnx/backend/test/data/node)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE test_support)
# These are many and small, and their headers take most of the time. So each has a namespace of its own.
file(GLOB pass_tests unit/passes/*_test.cpp)
set_source_files_properties(${pass_tests} PROPERTIES UNITY_GROUP passes)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ${ORTDIAG_UNITY} UNITY_BUILD_MODE GROUP)
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(unit_tests SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
set_source_files_properties(unit/docs_test.cpp PROPERTIES COMPILE_DEFINITIONS ORTDIAG_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test(NAME unit COMMAND unit_tests)
set_tests_properties(unit PROPERTIES ENVIRONMENT ${node_tests})

add_library(nvtx_listener MODULE nvtx/listener.cpp)
target_include_directories(nvtx_listener SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
set_target_properties(nvtx_listener PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME cli COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli)
set_tests_properties(cli PROPERTIES ENVIRONMENT ORTDIAG=$<TARGET_FILE:ortdiag>)

add_test(NAME placement COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/check_placement.py $<TARGET_FILE:ortdiag>
                                ${CMAKE_CURRENT_SOURCE_DIR}/oracle_answers.jsonl ${PROJECT_SOURCE_DIR}/sample_models)

add_test(NAME placement_random COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tools/differential.py
                                       $<TARGET_FILE:ortdiag> --replay ${CMAKE_CURRENT_SOURCE_DIR}/random_answers.jsonl)

set(random_graphs ${CMAKE_CURRENT_BINARY_DIR}/random_graphs)
add_test(NAME random_graphs COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/random_graphs.py ${random_graphs}
                                    --count 300)
add_test(NAME predict COMMAND unit_tests --source-file=*predict_test*)
set_tests_properties(random_graphs PROPERTIES FIXTURES_SETUP random_graphs)
set_tests_properties(predict PROPERTIES FIXTURES_REQUIRED random_graphs
                                        ENVIRONMENT ORTDIAG_PREDICT_MODELS=${random_graphs})

if(NOT ORTDIAG_HAS_CUDA)
  return()
endif()

# If nvcc's host pass instantiates a kernel that its device pass did not, the launch fails only on a GPU. Such a kernel
# gets a dummy stub, which calls cudaLaunchKernel where the real stubs call __cudaLaunchKernel.
# In CUDA 12 both call the former.
if(CUDAToolkit_VERSION_MAJOR GREATER 12)
  add_test(NAME kernels_have_device_code COMMAND ${CMAKE_NM} --dynamic --undefined-only $<TARGET_FILE:ortdiag_cuda>)
  set_tests_properties(kernels_have_device_code PROPERTIES PASS_REGULAR_EXPRESSION " __cudaLaunchKernel@"
                                                           FAIL_REGULAR_EXPRESSION " cudaLaunchKernel@")
endif()

# One suite runs on a real GPU and on the emulated one.
file(GLOB sources CONFIGURE_DEPENDS gpu/*_test.cpp gpu/*_cases.cpp gpu/cupti_fixture.cpp)
add_library(gpu_suite OBJECT ${sources})
target_link_libraries(gpu_suite PUBLIC test_support)

add_executable(gpu_tests gpu/on_real_gpu.cpp)
target_link_libraries(gpu_tests PRIVATE gpu_suite)
add_dependencies(gpu_tests ortdiag_cuda)
add_test(NAME gpu COMMAND gpu_tests)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT ${node_tests})

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_subdirectory(emulator)
add_executable(emulated_gpu_tests gpu/on_emulated_gpu.cpp gpu/like_the_provider.cpp)
target_link_libraries(emulated_gpu_tests PRIVATE gpu_suite)
target_link_options(emulated_gpu_tests PRIVATE ${sanitizers})
add_dependencies(emulated_gpu_tests ortdiag_emulated_cuda)
add_test(NAME emulated_gpu_operators COMMAND emulated_gpu_tests --test-suite=operators)
add_test(NAME emulated_gpu COMMAND emulated_gpu_tests --test-suite-exclude=operators)
set(emulated_records ${CMAKE_CURRENT_BINARY_DIR}/emulated_cupti_records)
set(variables ${node_tests} ORTDIAG_CUPTI_RECORDS=${emulated_records}
              ORTDIAG_LIBRARY_CALLS=${CMAKE_CURRENT_SOURCE_DIR}/library_calls.jsonl)
set_tests_properties(emulated_gpu PROPERTIES ENVIRONMENT "${variables}" FIXTURES_SETUP emulated_records)

# Decodes saved CUPTI records: a real GPU's, and the emulator's, which keep the saving itself tested.
add_executable(replay_cupti gpu/replay_cupti.cpp gpu/cupti_fixture.cpp)
target_link_libraries(replay_cupti PRIVATE test_support ortdiag_trace CUDA::cupti)
target_include_directories(replay_cupti PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_test(NAME real_cupti_records COMMAND replay_cupti ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/cupti)
add_test(NAME emulated_cupti_records COMMAND replay_cupti ${emulated_records})
set_tests_properties(real_cupti_records PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(emulated_cupti_records PROPERTIES FIXTURES_REQUIRED emulated_records)

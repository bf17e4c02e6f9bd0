find_package(Boost 1.82 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(miniz REQUIRED)
find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED)

find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h PATH_SUFFIXES targets/x86_64-linux/include REQUIRED)

# ONNX Runtime is loaded at run time, so only its headers are built against.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)
find_file(ONNXRUNTIME_LIBRARY libonnxruntime.so.1.30.0 HINTS ${Python_SITEARCH}/onnxruntime/capi REQUIRED)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(COPY_FILE ${ONNXRUNTIME_LIBRARY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libonnxruntime.so ONLY_IF_DIFFERENT)

option(ORTDIAG_CUDA "Build the CUDA back end if its toolkit is found" ON)
if(ORTDIAG_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_INCLUDE_DIRS}
            PATH_SUFFIXES include include/x86_64-linux-gnu)
  find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_LIBRARY_DIR}
               PATHS /usr/lib/x86_64-linux-gnu PATH_SUFFIXES lib)
endif()
if(ORTDIAG_CUDA AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY AND TARGET CUDA::cupti AND CUDAToolkit_NVCC_EXECUTABLE)
  set(ORTDIAG_HAS_CUDA ON)
elseif(ORTDIAG_CUDA)
  message(NOTICE "Building without GPU timing. For it, install CUDA Toolkit 12 or 13 and cuDNN 9, put nvcc on the PATH "
                 "(and set CUDNN_ROOT if cuDNN is elsewhere), then run `make clean all`.")
endif()

# Adds the CUDA device and its transports to the runner, or says why not.
#
# nvcc compiles one small file, as a custom command: enabling the CUDA language would add seconds to
# every configuration, and its flags to every target that links the runner.
set(DDLB_CUDA_ARCHITECTURES "" CACHE STRING
  "GPU architectures, such as 80;90. By default, each generation that the toolkit knows")

# Sets cuda_obstacle to what is missing, or to nothing.
macro(find_cuda_parts)
  set(cuda_obstacle "")
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND)
    # Distributions and conda-forge package these apart from the toolkit.
    set(hints ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_DIR})
    set(nccl_hints ${NCCL_ROOT} ENV NCCL_ROOT ENV NCCL_HOME ${hints})
    find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nccl_hints} PATH_SUFFIXES include)
    find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 NAMES_PER_DIR
      HINTS ${nccl_hints} PATH_SUFFIXES lib lib64)
    find_path(CUBLASLT_INCLUDE_DIR cublasLt.h HINTS ${hints})
    find_library(CUBLASLT_LIBRARY cublasLt HINTS ${hints})
    find_path(CUDA_PROFILER_INCLUDE_DIR cuda_profiler_api.h HINTS ${hints})
    find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${hints})
  endif()

  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cudart)
    set(cuda_obstacle "no toolkit of version 12 or later was found; put nvcc on PATH or set CUDAToolkit_ROOT")
  elseif(NOT NCCL_INCLUDE_DIR OR NOT NCCL_LIBRARY)
    set(cuda_obstacle "NCCL was not found; set NCCL_ROOT")
  elseif(NOT CUBLASLT_INCLUDE_DIR OR NOT CUBLASLT_LIBRARY)
    set(cuda_obstacle "the toolkit has no cuBLASLt")
  elseif(NOT CUDA_PROFILER_INCLUDE_DIR OR NOT NVTX_INCLUDE_DIR)
    set(cuda_obstacle "the toolkit lacks cuda_profiler_api.h or nvtx3/nvToolsExt.h")
  endif()
endmacro()

# Sets nvcc to its command, and cuda_obstacle if it refuses the host compiler.
macro(find_nvcc_command)
  set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE})
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND nvcc -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  execute_process(COMMAND ${nvcc} -E -x cu /dev/null
    RESULT_VARIABLE refused OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(refused)
    set(cuda_obstacle "nvcc does not work; try another CMAKE_CUDA_HOST_COMPILER\n${complaint}")
  endif()
endmacro()

# Code for sm_X0 runs on every sm_XY. All come from one PTX, which is kept for later GPUs.
function(cuda_architecture_flag result)
  set(architectures ${DDLB_CUDA_ARCHITECTURES})
  if(NOT architectures)
    execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
    string(REGEX MATCHALL "[0-9]+" architectures "${known}")
    list(FILTER architectures INCLUDE REGEX "^(75|([7-9]|[1-9][0-9])0)$")
  endif()
  list(REMOVE_DUPLICATES architectures)
  list(SORT architectures COMPARE NATURAL)
  list(GET architectures 0 oldest)
  list(JOIN architectures ",sm_" codes)
  set(${result} -arch=compute_${oldest} -code=compute_${oldest},sm_${codes} PARENT_SCOPE)
endfunction()

if(DDLB_CUDA)
  find_cuda_parts()
else()
  set(cuda_obstacle "DDLB_CUDA is off")
endif()
if(NOT cuda_obstacle)
  find_nvcc_command()
endif()
if(cuda_obstacle)
  message(STATUS "CUDA: left out, so ddlb-run will use the CPU only: ${cuda_obstacle}")
  return()
endif()
message(STATUS "CUDA: ${CUDAToolkit_VERSION}, with ${NCCL_LIBRARY}")

cuda_architecture_flag(architectures)
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/cuda_kernels.o)
add_custom_command(OUTPUT ${kernels}
  COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${nvcc} -std=c++17 -O3 -I${PROJECT_SOURCE_DIR}
    ${architectures} -Wno-deprecated-gpu-targets
    -Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics
    -c ${CMAKE_CURRENT_LIST_DIR}/kernels.cu -o ${kernels}
  DEPENDS drivers/cuda/kernels.cu drivers/cuda/kernels.h plan/element.h plan/pattern.h
  COMMENT "Building the CUDA kernels" VERBATIM)

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${NCCL_INCLUDE_DIR}
  ${CUDAToolkit_INCLUDE_DIRS} ${CUBLASLT_INCLUDE_DIR} ${CUDA_PROFILER_INCLUDE_DIR} ${NVTX_INCLUDE_DIR})

# Neither the driver nor cuBLASLt is linked: see cublaslt.h.
cmake_path(GET CUBLASLT_LIBRARY PARENT_PATH cublaslt_folder)
set_property(SOURCE drivers/cuda/cublaslt.c PROPERTY COMPILE_DEFINITIONS CUBLASLT_FOLDER="${cublaslt_folder}")
file(GLOB cuda_sources CONFIGURE_DEPENDS drivers/cuda/*.c)
target_sources(runner PRIVATE ${cuda_sources} ${kernels})
target_compile_definitions(runner PUBLIC DDLB_HAVE_CUDA)
target_link_libraries(runner PRIVATE cuda_headers CUDA::cudart ${NCCL_LIBRARY})

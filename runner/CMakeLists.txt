set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/runner/(main\\.c$|drivers/(cuda|ucc)/)")
add_library(runner STATIC ${sources})
target_link_libraries(runner
  PUBLIC store MPI::MPI_C PkgConfig::OPENBLAS Threads::Threads ${CMAKE_DL_LIBS})

# These add their own sources and libraries to the runner.
include(config/part.cmake)
include(drivers/cuda/part.cmake)
include(drivers/ucc/part.cmake)

add_executable(ddlb-run main.c)
target_link_libraries(ddlb-run PRIVATE runner)
install(TARGETS ddlb-run)

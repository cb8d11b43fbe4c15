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
install_program(ddlb-run runner)

# The adapters' Python is in the same place, from bin/, in the build tree and once installed.
set(python_folder ${CMAKE_INSTALL_DATADIR}/ddlb/python)
file(RELATIVE_PATH from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/ddlb/python)
set_property(SOURCE adapters/interpreter.c PROPERTY COMPILE_DEFINITIONS
  DDLB_WORKER="${from_bin}/ddlb_worker.py")
file(GLOB python_files CONFIGURE_DEPENDS adapters/python/*.py)
foreach(path IN LISTS python_files)
  cmake_path(GET path FILENAME name)
  configure_file(${path} ${PROJECT_BINARY_DIR}/bin/${from_bin}/${name} COPYONLY)
endforeach()
install(FILES ${python_files} DESTINATION ${python_folder} COMPONENT runner)
